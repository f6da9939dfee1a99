package dev.rideout.jdbc.dialect;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/** The part of a {@link Dialect} that reaches servers, and asks them about themselves and their backends. */
public interface Servers {
    /** Reads a URL's hosts. It refuses settings under which the guarantees can't be kept. */
    default Route route(String url, Properties properties) throws SQLException {
        return new Route(List.of(url), Route.Wanted.AUTO);
    }

    /** Adds the property that makes the driver take its socket from Rideout, unless the user supplies one. */
    default void supplySocket(String url, Properties properties) throws SQLException {}

    /** Whether a failure to connect means that the server is away, rather than that the request is wrong. */
    boolean isOutage(SQLException connectFailure);

    /** Asks a new connection who and what is at its other end. */
    Backend handshake(Connection connection, String url) throws SQLException;

    default @Nullable String catalog(Connection connection) throws SQLException {
        return connection.getCatalog();
    }

    /** After a write was refused as read-only: whether that was the server's doing, and not the application's. */
    default boolean wasDemoted(Connection connection) throws SQLException {
        return false;
    }

    /** Asks over a side connection, whose own backend is {@code answering}, what a silent backend is doing. */
    default Backend.Activity activity(Connection side, Backend answering, Backend suspect) throws SQLException {
        return Backend.Activity.WORKING;
    }

    /**
     * Ends a backend whose client has given it up, so that its locks go. It never touches another.
     *
     * @return whether it was still there
     * @throws NotYet if it is there, and can only be ended later
     */
    boolean end(Connection connection, Backend answering, Backend abandoned) throws SQLException;

    /** Null if the database has no replicas. */
    default @Nullable Replication replication() {
        return null;
    }

    /** A backend is out of this user's reach for as long as its current statement runs. */
    final class NotYet extends SQLException {
        private static final long serialVersionUID = 1;
    }
}
