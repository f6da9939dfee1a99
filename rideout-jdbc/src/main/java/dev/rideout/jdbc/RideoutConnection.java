package dev.rideout.jdbc;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitState;
import dev.rideout.Listener;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * What a Rideout connection offers beyond JDBC. The circuit and the listeners belong to its database, which all
 * connections with the same URL and properties share.
 *
 * <pre>{@code
 * connection.unwrap(RideoutConnection.class).addListener(event -> log.info("{}", event));
 * }</pre>
 */
public interface RideoutConnection {
    /** Where the database's circuit stands. */
    CircuitState circuitState();

    /** The database's circuit, to watch or to force. */
    CircuitHandle circuit();

    /** Sends the database's events to a listener from now on. Adding the same one again does nothing. */
    void addListener(Listener listener);

    /**
     * Runs an action once the open transaction has committed, on the committing thread, so it must be quick. Adding the
     * same one again does nothing. It is a hint, no proof: a commit whose outcome is unknown doesn't run it. What it
     * throws is logged.
     */
    void afterCommit(Runnable action);

    /**
     * A way to open more connections with this one's login and present settings, outside any pool. It can still be used
     * after this connection is closed. A setting whose value only the server knows is left out.
     */
    Opener opener();

    /** Opens connections that are in autocommit, and that the caller must close. */
    interface Opener {
        /** During an outage it returns a connection that waits or fails at its first use. */
        Connection open() throws SQLException;
    }
}
