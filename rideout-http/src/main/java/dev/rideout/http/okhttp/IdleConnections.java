package dev.rideout.http.okhttp;

import dev.rideout.Clock;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import okhttp3.Connection;

/**
 * Finds the pooled HTTP/1 connections that their server has closed, before a request is written to one. OkHttp looks only
 * after 10 idle seconds, and otherwise relies on sending the request again, which we don't let it do.
 */
final class IdleConnections {
    /** A look takes a millisecond, so a connection in constant use is spared it. */
    private static final long LONG_IDLE = Duration.ofMillis(50).toNanos();

    private final Clock clock;
    private final Map<Connection, Long> lastUses = Collections.synchronizedMap(new WeakHashMap<>());

    IdleConnections(Clock clock) {
        this.clock = clock;
    }

    void noteResponse(Connection connection) {
        lastUses.put(connection, clock.nanoTime());
    }

    /** Throws if the connection is of no more use. It does so at most once for each response, and never for a new one. */
    void check(Connection connection) throws ClosedException {
        Long last = lastUses.remove(connection);
        if (last != null && clock.nanoTime() - last >= LONG_IDLE && !isQuiet(connection.socket())) {
            throw new ClosedException();
        }
    }

    /** Between responses a server sends nothing but its farewell. */
    private static boolean isQuiet(Socket socket) {
        try {
            int timeout = socket.getSoTimeout();
            socket.setSoTimeout(1);
            try {
                var unused = socket.getInputStream().read();
                return false;
            } catch (SocketTimeoutException e) {
                socket.setSoTimeout(timeout);
                return true;
            }
        } catch (IOException e) {
            return false;
        }
    }

    /** Nothing was written, so the request can go on another connection. */
    static final class ClosedException extends IOException {
        ClosedException() {
            super("The server had closed the pooled connection");
        }
    }
}
