package dev.rideout.spi;

import dev.rideout.RejectedException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.sql.SQLTransientConnectionException;
import java.util.Optional;
import java.util.Set;

/**
 * What one exception, apart from its causes, suggests of a server. It is no proof: a message's own address may be the only one
 * that refuses connections.
 *
 * <pre>{@code
 * boolean away = Causes.chain(failure).stream().anyMatch(cause -> OutageSign.of(cause) != OutageSign.NONE);
 * }</pre>
 */
public enum OutageSign {
    NONE,
    /** No connection could be made. */
    UNREACHABLE,
    /** A connection broke or fell silent. */
    CUT,
    /** A circuit, a bulkhead or a pool turned the call away. */
    TURNED_AWAY;

    /** Beside class 08, PostgreSQL's and H2's states for a server that is going away. */
    private static final Set<String> ENDED = Set.of("57P01", "57P02", "90067", "90098", "90121");

    public static OutageSign of(Throwable cause) {
        Optional<String> state = Causes.sqlState(cause);
        if (state.isPresent() && ofSqlState(state.get()) != NONE) {
            return ofSqlState(state.get());
        }
        if (cause instanceof RejectedException || cause instanceof SQLTransientConnectionException) {
            return TURNED_AWAY;
        }
        // By name, so that the core needn't require the java.net.http module.
        String name = cause.getClass().getName();
        if (cause instanceof ConnectException
                || cause instanceof NoRouteToHostException
                || cause instanceof UnknownHostException
                || name.equals("java.net.http.HttpConnectTimeoutException")) {
            return UNREACHABLE;
        }
        return cause instanceof SocketException
                        || cause instanceof SocketTimeoutException
                        || name.equals("java.net.http.HttpTimeoutException")
                ? CUT
                : NONE;
    }

    public static OutageSign ofSqlState(String state) {
        return switch (state) {
            case "58000" -> TURNED_AWAY;
            case "08001", "57P03", "53300" -> UNREACHABLE;
            default -> state.startsWith("08") || ENDED.contains(state) ? CUT : NONE;
        };
    }
}
