package dev.rideout.jdbc.endpoint;

import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Brings the guard to connections that were opened while the database was empty. It is installed over a side connection,
 * since DDL would commit the application's transaction.
 */
final class LateGuard {
    /** A write nearly always means that tables exist. After this many that didn't, looking is slowed down. */
    private static final int FREE_LOOKS = 3;

    private static final Duration THEN_EVERY = Duration.ofSeconds(5);

    private final Endpoint endpoint;
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable Link latest;
    private int looksInVain;
    private long lookedNanos;

    LateGuard(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    void provide(Link link, Properties login) throws SQLException {
        lock.lock();
        try {
            // What was found before the link was opened has since been dropped.
            if (latest != null
                    && latest.dialed().handshakeNanos() - link.dialed().handshakeNanos() > 0) {
                link.learnGuard(latest);
            }
            if (link.awaitsGuard() && isDue()) {
                look(link, login);
            }
        } finally {
            lock.unlock();
        }
        if (link.guard() == null && endpoint.options().guardRequired()) {
            throw new SQLNonTransientException(
                    "The commit guard isn't installed in " + endpoint.name() + ", and rideout.guard=required forbids "
                            + "writing without it. Have an administrator run the SQL that \"rideout schema\" prints.",
                    "42501");
        }
    }

    private boolean isDue() {
        return !endpoint.isAway()
                && (looksInVain < FREE_LOOKS || endpoint.clock().nanoTime() - lookedNanos >= THEN_EVERY.toNanos());
    }

    private void look(Link link, Properties login) {
        try (Link side = endpoint.open(login)) {
            latest = side;
            link.learnGuard(side);
        } catch (SQLException e) {
            // This write goes unguarded, and a later one looks again.
        }
        looksInVain = link.awaitsGuard() ? looksInVain + 1 : 0;
        lookedNanos = endpoint.clock().nanoTime();
    }
}
