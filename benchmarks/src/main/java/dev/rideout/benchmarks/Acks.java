package dev.rideout.benchmarks;

import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/** Times a number of the broker's acknowledgements from the first to the last, which leaves out a contender's start. */
final class Acks {
    private static final int PATIENCE_MINUTES = 5;

    private final int expected;
    private final AtomicLong counted = new AtomicLong();
    private final CountDownLatch done = new CountDownLatch(1);
    private volatile long first;
    private volatile long last;

    Acks(int expected) {
        this.expected = expected;
    }

    void count() {
        long count = counted.incrementAndGet();
        if (count == 1) {
            first = System.nanoTime();
        }
        if (count == expected) {
            last = System.nanoTime();
            done.countDown();
        }
    }

    void await() throws InterruptedException {
        if (!done.await(PATIENCE_MINUTES, TimeUnit.MINUTES)) {
            throw new IllegalStateException("Only " + counted + " of " + expected + " messages came");
        }
    }

    /** Starts a contender, waits for all, and stops it. The processor time, unlike the rate, includes its start. */
    Round time(Callable<AutoCloseable> start) throws Exception {
        AtomicReference<AutoCloseable> running = new AtomicReference<>(() -> {});
        try {
            Round whole = Round.of(() -> {
                running.set(start.call());
                await();
                return (long) expected;
            });
            return new Round(expected * 1e9 / (last - first), whole.cpuMicros());
        } finally {
            running.getAndSet(() -> {}).close();
        }
    }
}
