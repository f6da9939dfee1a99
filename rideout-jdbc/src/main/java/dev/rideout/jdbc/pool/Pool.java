package dev.rideout.jdbc.pool;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.HikariPool;
import dev.rideout.CircuitState;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.session.Failures;
import dev.rideout.jdbc.session.Session;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.OptionalInt;
import java.util.Properties;

/** HikariCP over one endpoint, with a bulkhead in front that bounds the callers who wait for a connection. */
public final class Pool implements AutoCloseable {
    /** How many callers may wait during an outage, unless {@code max-waiting} is set. */
    static final int DEFAULT_WAITING_IN_AN_OUTAGE = 64;

    private static final long SHORTEST_HIKARI_TIMEOUT_MILLIS = 250;

    private final Endpoint endpoint;
    private final HikariDataSource hikari;
    private final int size;

    public Pool(Endpoint endpoint, Properties login, int size) throws SQLException {
        this.endpoint = endpoint;
        this.size = size;
        HikariConfig config = new HikariConfig();
        config.setPoolName("rideout " + endpoint.name());
        config.setDataSource(new SimpleDataSource(() -> Session.connect(endpoint, login)));
        config.setMaximumPoolSize(size);
        config.setConnectionTimeout(Math.max(
                SHORTEST_HIKARI_TIMEOUT_MILLIS, endpoint.policy().deadline().toMillis()));
        // Connecting first gives the vendor's error as it is, and at once.
        Connection first = Session.connect(endpoint, login);
        try (first) {
            hikari = new HikariDataSource(config);
        } catch (HikariPool.PoolInitializationException e) {
            throw e.getCause() instanceof SQLException cause ? cause : new SQLException(e);
        }
    }

    public Connection borrow() throws SQLException {
        if (endpoint.gate().state() == CircuitState.OPEN && !hasIdleConnection()) {
            throw Failures.unavailable(endpoint.name(), "its circuit is open", null);
        }
        if (!endpoint.lobby().tryEnter(waitingLimit())) {
            endpoint.gate().shed();
            throw Failures.unavailable(endpoint.name(), "too many callers are waiting for it (max-waiting)", null);
        }
        try {
            return hikari.getConnection();
        } catch (SQLTransientConnectionException e) {
            throw Failures.unavailable(
                    endpoint.name(), "no pooled connection came free before the deadline", e.getCause());
        } finally {
            endpoint.lobby().leave();
        }
    }

    private boolean hasIdleConnection() {
        return hikari.getHikariPoolMXBean().getActiveConnections() < size;
    }

    private int waitingLimit() {
        OptionalInt limit = endpoint.policy().maxWaiting();
        if (endpoint.isAway()) {
            return limit.orElse(DEFAULT_WAITING_IN_AN_OUTAGE);
        }
        if (limit.isEmpty()) {
            return Integer.MAX_VALUE;
        }
        // A caller who finds a connection free doesn't wait.
        long free = (long) size - hikari.getHikariPoolMXBean().getActiveConnections();
        return (int) Math.min(Integer.MAX_VALUE, limit.getAsInt() + free);
    }

    @Override
    public void close() {
        hikari.close();
    }
}
