package dev.rideout.kafka;

import java.time.Duration;

/**
 * Notices a producer that splits a batch in vain. When a topic refuses a batch as too large, older clients, such as 3.9,
 * split it into parts of {@code batch.size}. Under a lower limit that gives the same batch again until it times out,
 * and every later attempt would meet the same end.
 */
final class Splits {
    private static final Duration RECENT = Duration.ofSeconds(1);

    private double seen;
    private volatile long latest = System.nanoTime() - RECENT.toNanos();

    /** Takes the producer's count while a record is overdue. Only one thread calls this. */
    void observe(double total) {
        if (total > seen) {
            seen = total;
            latest = System.nanoTime();
        }
    }

    boolean areGoingOn() {
        return System.nanoTime() - latest < RECENT.toNanos();
    }
}
