package dev.rideout.benchmarks;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Times a number of the broker's acknowledgements from the first to the last, which leaves out a contender's start. */
final class Acks {
    private static final int PATIENCE_MINUTES = 5;

    private final int expected;
    private final CountDownLatch left;
    private final AtomicLong first = new AtomicLong();

    Acks(int expected) {
        this.expected = expected;
        left = new CountDownLatch(expected);
    }

    void count() {
        if (first.get() == 0) {
            first.compareAndSet(0, System.nanoTime());
        }
        left.countDown();
    }

    /** Waits for all, and returns how many came each second. */
    double awaitRate() throws InterruptedException {
        if (!left.await(PATIENCE_MINUTES, TimeUnit.MINUTES)) {
            throw new IllegalStateException(left.getCount() + " of " + expected + " messages never came");
        }
        return expected * 1e9 / (System.nanoTime() - first.get());
    }
}
