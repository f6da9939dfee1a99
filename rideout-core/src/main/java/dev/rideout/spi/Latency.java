package dev.rideout.spi;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What counts as a slow answer from one server. Its usual time is the lowest mean of 20 answers in a row, so neither
 * one lucky call nor the run-up to an outage moves it. Takes no lock: a race only shifts an answer to the next batch.
 */
final class Latency {
    /** An answer this quick can't have stood in a queue worth the name. */
    private static final long QUICK = Duration.ofMillis(25).toNanos();

    private static final int BATCH = 20;
    private static final long UNKNOWN = Long.MAX_VALUE;

    private final AtomicLong answers = new AtomicLong();
    private final AtomicLong sum = new AtomicLong();
    private volatile long slowAbove = UNKNOWN;

    /** False once the server has shown itself quick, which spares its calls a reading of the clock. */
    boolean isLearning() {
        return slowAbove > QUICK;
    }

    void answered(long took) {
        sum.addAndGet(took);
        if (answers.incrementAndGet() % BATCH == 0) {
            long twiceTheMean = 2 * (sum.getAndSet(0) / BATCH);
            slowAbove = Math.max(QUICK, Math.min(slowAbove, twiceTheMean));
        }
    }

    boolean isSlow(long took) {
        long learned = slowAbove;
        return took > (learned == UNKNOWN ? QUICK : learned);
    }
}
