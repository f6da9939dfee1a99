package dev.rideout.jdbc.pool;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.pool.HikariPool;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Lobby;
import dev.rideout.jdbc.session.Failures;
import dev.rideout.jdbc.session.Session;
import dev.rideout.spi.Deadline;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.OptionalInt;
import java.util.Properties;

/** HikariCP over one endpoint, with a bulkhead in front that bounds the callers who wait for a connection. */
public final class Pool implements AutoCloseable {
    /** How many callers may wait during an outage, unless {@code max-waiting} is set. */
    private static final int DEFAULT_WAITING_IN_AN_OUTAGE = 64;

    /** Background work may wait only while less than this fraction of the places is taken. */
    private static final int BACKGROUND_SHARE = 4;

    /** A waiter is counted again this often, since an outage may have begun while it queued. */
    private static final long RECOUNT_MILLIS = 500;

    private final Endpoint endpoint;
    private final Lobby lobby;
    private final HikariPool hikari;
    private final int size;
    private volatile boolean closed;

    private Pool(Endpoint endpoint, Lobby lobby, Properties login, HikariConfig config) throws SQLException {
        this.endpoint = endpoint;
        this.lobby = lobby;
        this.size = config.getMaximumPoolSize();
        config.setDataSource(new SimpleDataSource(() -> Session.connect(endpoint, login)));
        config.validate();
        // Connecting first gives the vendor's error as it is, and at once.
        Connection first = Session.connect(endpoint, login);
        try (first) {
            hikari = new HikariPool(config);
        } catch (HikariPool.PoolInitializationException e) {
            throw e.getCause() instanceof SQLException cause ? cause : new SQLException(e);
        }
    }

    /** The pool for ordinary work. */
    public static Pool open(Endpoint endpoint, Properties login, int size) throws SQLException {
        return new Pool(endpoint, endpoint.lobby(), login, config(endpoint.name(), size));
    }

    /** A second pool that grows on demand, so that writers who wait for the primary can't keep readers from a replica. */
    public static Pool openForReads(Endpoint endpoint, Properties login, int size) throws SQLException {
        HikariConfig config = config(endpoint.name() + " reads", size);
        config.setMinimumIdle(0);
        config.setReadOnly(true);
        return new Pool(endpoint, new Lobby(), login, config);
    }

    private static HikariConfig config(String name, int size) {
        HikariConfig config = new HikariConfig();
        config.setPoolName("rideout " + name);
        config.setMaximumPoolSize(size);
        return config;
    }

    public Connection borrow(boolean background) throws SQLException {
        Deadline deadline = Deadline.after(endpoint.clock(), endpoint.policy().deadline());
        while (true) {
            if (closed) {
                throw new SQLException("This Database is closed.", "08003");
            }
            if (!lobby.tryEnter(waitingLimit(background))) {
                endpoint.gate().shed();
                throw Failures.unavailable(endpoint.name(), "too many callers are waiting for it (max-waiting)", null);
            }
            try {
                return hikari.getConnection(Math.max(
                        1, Math.min(RECOUNT_MILLIS, deadline.remaining().toMillis())));
            } catch (SQLTransientConnectionException e) {
                if (deadline.passed()) {
                    throw Failures.unavailable(
                            endpoint.name(), "no pooled connection came free before the deadline", e.getCause());
                }
            } finally {
                lobby.leave();
            }
        }
    }

    private int waitingLimit(boolean background) {
        OptionalInt set = endpoint.policy().maxWaiting();
        boolean away = endpoint.isAway();
        if (set.isEmpty() && !away) {
            return Integer.MAX_VALUE;
        }
        long places = set.orElse(DEFAULT_WAITING_IN_AN_OUTAGE) / (background ? BACKGROUND_SHARE : 1);
        // A caller who finds a working connection free doesn't wait.
        boolean working = !away || lobby != endpoint.lobby();
        long free = working ? (long) size - hikari.getActiveConnections() : 0;
        return (int) Math.min(Integer.MAX_VALUE, places + free);
    }

    @Override
    public void close() {
        closed = true;
        try {
            hikari.shutdown();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
