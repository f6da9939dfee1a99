package dev.rideout.outbox.relay;

import dev.rideout.Clock;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** Clears a table in the background, at most once a minute and only while it is in use, so there is nothing to close. */
public final class Pruner {
    private static final long INTERVAL = Duration.ofMinutes(1).toNanos();
    private static final long WHILE_RUNNING = Duration.ofDays(365).toNanos();

    /** Deletes what is old. */
    public interface Sweep {
        long run() throws SQLException;
    }

    private final Sweep sweep;
    private final Clock clock;
    private final AtomicLong due;

    public Pruner(Sweep sweep, Clock clock) {
        this.sweep = sweep;
        this.clock = clock;
        due = new AtomicLong(clock.nanoTime());
    }

    public void nudge() {
        long seen = due.get();
        long now = clock.nanoTime();
        if (now - seen >= 0 && due.compareAndSet(seen, now + WHILE_RUNNING)) {
            clock.execute(this::run);
        }
    }

    private void run() {
        try {
            sweep.run();
        } catch (SQLException e) {
            Loop.LOG.warn("Old ids could not be pruned, and stay for now: {}", Causes.describe(e));
        } finally {
            due.set(clock.nanoTime() + INTERVAL);
        }
    }
}
