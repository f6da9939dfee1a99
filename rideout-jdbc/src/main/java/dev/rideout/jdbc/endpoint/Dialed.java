package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.wire.Wire;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;

/**
 * A connection to one host, just after its handshake.
 *
 * @param handshakeNanos the time just before the handshake, so that the server's clock is never underestimated
 */
record Dialed(String url, Connection connection, Wire wire, Backend backend, long handshakeNanos, Clock clock)
        implements AutoCloseable {
    /** A driver may wait for the server's goodbye, which never comes out of a black hole. */
    private static final Duration TIME_TO_CLOSE = Duration.ofMillis(500);

    long serverMillis() {
        return backend.clockMillis() + 1 + (System.nanoTime() - handshakeNanos) / 1_000_000;
    }

    /** Makes a round trip, and severs the wire if that takes longer than a close may. */
    boolean answers() {
        Clock.Task cutOff = clock.schedule(TIME_TO_CLOSE, wire::sever);
        try {
            return !wire.severed() && connection.isValid(0);
        } catch (SQLException e) {
            return false;
        } finally {
            cutOff.cancel();
        }
    }

    @Override
    public void close() {
        Clock.Task cutOff = clock.schedule(TIME_TO_CLOSE, wire::sever);
        Link.quietly(connection::close);
        cutOff.cancel();
    }
}
