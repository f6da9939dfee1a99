package dev.rideout.jdbc;

import dev.rideout.CircuitState;
import dev.rideout.Listener;

/**
 * What a Rideout connection offers beyond JDBC. Both methods concern its database, which all connections with the same
 * URL and properties share.
 *
 * <pre>{@code
 * connection.unwrap(RideoutConnection.class).addListener(event -> log.info("{}", event));
 * }</pre>
 */
public interface RideoutConnection {
    /** Where the database's circuit stands. */
    CircuitState circuitState();

    /** Sends the database's events to a listener from now on. Adding the same one again does nothing. */
    void addListener(Listener listener);
}
