package dev.rideout.spi;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

/**
 * A count, and how much of it fell in the last ten seconds. Counting is one striped add: the window is made of the
 * totals at which each second began.
 */
final class Tally {
    private static final int SECONDS = 10;
    private static final long SECOND = 1_000_000_000L;

    private final LongAdder total = new LongAdder();
    private final AtomicLongArray totalAtStart = new AtomicLongArray(SECONDS);
    private final AtomicBoolean turning = new AtomicBoolean();
    private final long origin;
    private volatile long second;
    private volatile long forgotten;

    Tally(long now) {
        origin = now;
    }

    void add() {
        total.increment();
    }

    /** Moves the window on. If another thread is doing so, there is no need to wait for it. */
    void advance(long now) {
        if (now - origin >= (second + 1) * SECOND && turning.compareAndSet(false, true)) {
            long reached = Math.max(second, (now - origin) / SECOND);
            long sum = total.sum();
            for (long s = Math.max(second, reached - SECONDS) + 1; s <= reached; s++) {
                totalAtStart.set((int) (s % SECONDS), sum);
            }
            second = reached;
            turning.set(false);
        }
    }

    long total() {
        return total.sum();
    }

    long recent(long now) {
        advance(now);
        long before = Math.max(forgotten, totalAtStart.get((int) ((second + 1) % SECONDS)));
        return total.sum() - before;
    }

    void clearRecent() {
        forgotten = total.sum();
    }
}
