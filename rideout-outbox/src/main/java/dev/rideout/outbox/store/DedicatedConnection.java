package dev.rideout.outbox.store;

import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.spi.Causes;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection that the application's work can't take. Rideout's driver opens it outside the pool. Otherwise it is a
 * borrowed one that is kept, if the pool can spare it. Failing both, each piece of work borrows as usual.
 */
final class DedicatedConnection implements Connections {
    private static final Logger LOG = LoggerFactory.getLogger("dev.rideout.outbox");
    private static final long NANOS_BETWEEN_REFUSALS = Duration.ofSeconds(30).toNanos();
    private static final int SECONDS_TO_VALIDATE = 1;
    private static final String ACCESS_RULE_VIOLATION = "42";
    private static final String READ_ONLY_TRANSACTION = "25006";
    private static final Set<Integer> MYSQL_READ_ONLY = Set.of(1290, 1836);

    private final PooledConnections pool;
    private final ReentrantLock lock = new ReentrantLock(true);
    private volatile boolean unwanted;

    private @Nullable Connection held;
    private boolean heldIsBorrowed;
    /** Replaces a broken connection without a visit to the pool, which may be exhausted by then. */
    private RideoutConnection.@Nullable Opener opener;

    private long mayOpenFrom = System.nanoTime();

    DedicatedConnection(PooledConnections pool) {
        this.pool = pool;
    }

    @Override
    public <T extends @Nullable Object> T use(Use<T> work) throws SQLException {
        lock.lock();
        try {
            unwanted = false;
            Connection own = held != null ? held : acquire();
            if (own != null) {
                return useHeld(own, work);
            }
        } finally {
            lock.unlock();
            dropIfUnwanted();
        }
        return pool.use(work);
    }

    @Override
    public Connections dedicated() {
        return pool.dedicated();
    }

    @Override
    public void release() {
        unwanted = true;
        dropIfUnwanted();
    }

    private <T extends @Nullable Object> T useHeld(Connection own, Use<T> work) throws SQLException {
        try {
            return work.on(own);
        } catch (SQLException e) {
            if (!heldIsBorrowed && String.valueOf(e.getSQLState()).startsWith(ACCESS_RULE_VIOLATION)) {
                // The pool may give its connections a role in a way that the driver couldn't copy.
                drop();
                opener = null;
                mayOpenFrom = System.nanoTime() + NANOS_BETWEEN_REFUSALS;
            } else if ((heldIsBorrowed && isReadOnly(e)) || !isValid(own)) {
                drop();
            }
            throw e;
        }
    }

    private @Nullable Connection acquire() throws SQLException {
        held = openOutsidePool();
        if (held == null && System.nanoTime() - mayOpenFrom >= 0) {
            try (Connection pooled = pool.borrow()) {
                opener = openerOf(pooled);
            }
            held = openOutsidePool();
            if (held == null) {
                mayOpenFrom = System.nanoTime() + NANOS_BETWEEN_REFUSALS;
            }
        }
        if (held == null && pool.reserve()) {
            try {
                held = pool.borrow();
                heldIsBorrowed = true;
            } finally {
                if (held == null) {
                    pool.cancelReservation();
                }
            }
        }
        return held;
    }

    private static RideoutConnection.@Nullable Opener openerOf(Connection pooled) throws SQLException {
        return pooled.isWrapperFor(RideoutConnection.class)
                ? pooled.unwrap(RideoutConnection.class).opener()
                : null;
    }

    /** The server may allow no more connections than the pool has, which must not stop the work. */
    private @Nullable Connection openOutsidePool() {
        try {
            return opener == null ? null : opener.open();
        } catch (SQLException e) {
            LOG.debug("No connection could be opened outside the pool: {}", Causes.describe(e));
            opener = null;
            return null;
        }
    }

    private void dropIfUnwanted() {
        if (unwanted && !lock.isHeldByCurrentThread() && lock.tryLock()) {
            try {
                drop();
                // By the next use, the data source may lead somewhere else.
                opener = null;
            } finally {
                lock.unlock();
            }
        }
    }

    private void drop() {
        Connection old = held;
        held = null;
        if (heldIsBorrowed) {
            heldIsBorrowed = false;
            pool.cancelReservation();
        }
        try {
            if (old != null) {
                old.close();
            }
        } catch (SQLException e) {
            LOG.debug("A dedicated connection could not be closed: {}", Causes.describe(e));
        }
    }

    /** After a switchover the connection still answers, and a pool can't retire one that is never given back. */
    private static boolean isReadOnly(SQLException failure) {
        return READ_ONLY_TRANSACTION.equals(failure.getSQLState()) || MYSQL_READ_ONLY.contains(failure.getErrorCode());
    }

    private static boolean isValid(Connection connection) {
        try {
            return connection.isValid(SECONDS_TO_VALIDATE);
        } catch (SQLException e) {
            return false;
        }
    }
}
