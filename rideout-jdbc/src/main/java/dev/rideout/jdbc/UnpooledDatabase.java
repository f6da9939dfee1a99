package dev.rideout.jdbc;

import dev.rideout.Clock;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.jdbc.dialect.Vendor;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Lobby;
import dev.rideout.jdbc.endpoint.Options;
import dev.rideout.jdbc.endpoint.RideoutUrl;
import dev.rideout.jdbc.pool.Line;
import dev.rideout.jdbc.session.Session;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * What {@link Database} has, for a framework that brings its own pool: connections to fill it with, a circuit of its own,
 * and the bulkhead to put in front of it.
 *
 * <pre>{@code
 * UnpooledDatabase database = UnpooledDatabase.of("jdbc:postgresql://db/shop", properties);
 * Lender pool = new MyPool(() -> database.connect(user, password));
 * Connection connection = database.borrow(pool, Duration.ofSeconds(30));
 * }</pre>
 */
public final class UnpooledDatabase implements AutoCloseable {
    private final Endpoint endpoint;
    private final Properties login;
    private final Line line;
    private final Line readers;

    /** A pool, as the bulkhead sees it. */
    public interface Lender {
        /**
         * Lends a connection.
         *
         * @throws java.sql.SQLTransientConnectionException if none came free in this time
         */
        Connection lend(long millis) throws SQLException;

        /** The pool's largest size, less the connections in use. */
        int free();
    }

    private UnpooledDatabase(Endpoint endpoint, Properties login) {
        this.endpoint = endpoint;
        this.login = login;
        this.line = new Line(endpoint, endpoint.lobby());
        this.readers = new Line(endpoint, new Lobby());
    }

    /**
     * Whether Rideout can stand in for this driver at this URL.
     *
     * @param driverClass null if the URL is to choose the driver
     */
    public static boolean supports(String url, @Nullable String driverClass) {
        try {
            String vendors = Vendor.of(url).driver().getClass().getName();
            return driverClass == null
                    || driverClass.equals(vendors)
                    || driverClass.equals(RideoutDriver.class.getName());
        } catch (IllegalArgumentException | SQLException e) {
            return false;
        }
    }

    /**
     * Reads the settings, and connects to nothing yet.
     *
     * @param url the vendor's URL, with or without {@code rideout:}
     * @param properties the vendor's, and {@code rideout.*} settings
     * @throws IllegalArgumentException for an unknown key, a bad value or a database that isn't supported
     */
    public static UnpooledDatabase of(String url, Properties properties) throws SQLException {
        RideoutUrl parsed = RideoutUrl.parse(url, properties);
        return new UnpooledDatabase(
                new Endpoint(parsed, Options.of(Policy.defaults(), parsed.settings()), Clock.system()), parsed.login());
    }

    /** Opens a connection. A null user or password leaves the one in the URL or the properties. */
    public Connection connect(@Nullable String user, @Nullable String password) throws SQLException {
        Properties own = new Properties();
        own.putAll(login);
        if (user != null) {
            own.put("user", user);
        }
        if (password != null) {
            own.put("password", password);
        }
        return Session.connect(endpoint, own);
    }

    /**
     * Borrows from a pool through the bulkhead. A caller who is shed, or whose time runs out, gets SQLState 58000.
     *
     * @param patience how long to wait for a busy pool. A caller who meets an outage waits until the policy's deadline
     */
    public Connection borrow(Lender pool, Duration patience) throws SQLException {
        return line.borrow(pool, patience, false);
    }

    /** As {@link #borrow}, for a second pool that serves read-only work. Its callers are counted apart. */
    public Connection borrowForReads(Lender pool, Duration patience) throws SQLException {
        return readers.borrow(pool, patience, false);
    }

    /** Whether the primary is away and replicas are configured, so that reads shouldn't queue behind writers. */
    public boolean readsFromReplicas() {
        return endpoint.replicas() != null && endpoint.isAway();
    }

    /** The name in logs and events, which holds no secret. */
    public String name() {
        return endpoint.name();
    }

    /** Sends the database's events to a listener from now on. */
    public void addListener(Listener listener) {
        endpoint.addListener(listener);
    }

    /** Stops probing. Close the pool first. */
    @Override
    public void close() {
        endpoint.close();
    }
}
