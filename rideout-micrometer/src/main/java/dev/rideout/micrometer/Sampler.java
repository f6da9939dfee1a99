package dev.rideout.micrometer;

import dev.rideout.outbox.Status;
import dev.rideout.spi.Causes;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts an outbox when somebody looks: one count at a time, never too often, and on a thread of its own. */
final class Sampler {
    static final Duration INTERVAL = Duration.ofSeconds(10);

    private static final Logger LOG = LoggerFactory.getLogger(OutboxMeters.class);
    private static final Duration PATIENCE = Duration.ofMillis(500);
    private static final Duration LONGEST_REST = Duration.ofMinutes(2);
    /** Counting a huge backlog must leave the database time to deliver it. */
    private static final int REST_PER_WORK = 10;

    private final Callable<Status> query;
    private final Consumer<Status> results;
    private final LongSupplier nanoTime;
    private @Nullable Thread counting;
    private long due;
    private long counted;
    private boolean failing;
    private boolean closed;

    Sampler(Callable<Status> query, Consumer<Status> results, LongSupplier nanoTime) {
        this.query = query;
        this.results = results;
        this.nanoTime = nanoTime;
        due = nanoTime.getAsLong();
        counted = due;
    }

    /** Starts a count if one is due. Only the caller that starts it waits, and briefly. */
    void refresh() {
        var done = new CountDownLatch(1);
        try {
            if (start(done) && !done.await(PATIENCE.toNanos(), TimeUnit.NANOSECONDS)) {
                LOG.debug("The outbox is still being counted, so its meters show the count before");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    synchronized double ageSeconds() {
        return (nanoTime.getAsLong() - counted) / 1e9;
    }

    /** A count under way is left to end by itself: an interrupt would close an embedded database's files. */
    synchronized void close() {
        closed = true;
    }

    private synchronized boolean start(CountDownLatch done) {
        long now = nanoTime.getAsLong();
        if (closed || counting != null || now - due < 0) {
            return false;
        }
        var thread = new Thread(() -> count(now, done), "rideout-outbox-meters");
        thread.setDaemon(true);
        thread.start();
        counting = thread;
        return true;
    }

    private void count(long began, CountDownLatch done) {
        boolean succeeded = false;
        try {
            results.accept(query.call());
            succeeded = true;
        } catch (Exception e) {
            if (isNews()) {
                LOG.warn("The outbox can't be counted, so its meters keep their last values: {}", Causes.describe(e));
            }
        } finally {
            ended(began, succeeded);
            done.countDown();
        }
    }

    private synchronized boolean isNews() {
        return !failing && !closed;
    }

    private synchronized void ended(long began, boolean succeeded) {
        long now = nanoTime.getAsLong();
        long rest = succeeded ? Math.min(LONGEST_REST.toNanos(), REST_PER_WORK * (now - began)) : 0;
        due = now + Math.max(INTERVAL.toNanos(), rest);
        counted = succeeded ? now : counted;
        failing = !succeeded;
        counting = null;
    }
}
