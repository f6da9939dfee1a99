package dev.rideout.spring.actuate;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A question to a database that may be waiting out an outage, from a caller that must not. It is asked on a thread of
 * its own, and callers share the one that is under way, so an outage holds one thread and one connection at most.
 */
final class Inquiry<T> {
    static final Duration PATIENCE = Duration.ofSeconds(2);

    private record Asked<T>(FutureTask<T> answer, long at) {}

    private final Callable<T> question;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile @Nullable Asked<T> latest;

    Inquiry(Callable<T> question) {
        this.question = question;
    }

    /** Empty if the question has gone unanswered for {@link #PATIENCE}. */
    Optional<T> ask() throws ExecutionException {
        Asked<T> asked = underWay();
        try {
            return Optional.of(
                    asked.answer.get(asked.at + PATIENCE.toNanos() - System.nanoTime(), TimeUnit.NANOSECONDS));
        } catch (TimeoutException e) {
            return Optional.empty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return Optional.empty();
        }
    }

    /** How long ago the latest question was put. */
    Duration age() {
        Asked<T> asked = latest;
        return asked == null ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - asked.at);
    }

    private Asked<T> underWay() {
        lock.lock();
        try {
            Asked<T> asked = latest;
            if (asked == null || asked.answer.isDone()) {
                asked = new Asked<>(new FutureTask<>(question), System.nanoTime());
                Thread thread = new Thread(asked.answer, "rideout-actuator");
                thread.setDaemon(true);
                thread.start();
                latest = asked;
            }
            return asked;
        } finally {
            lock.unlock();
        }
    }
}
