package dev.rideout.spi;

import dev.rideout.Clock;
import java.util.concurrent.CompletableFuture;

/**
 * Bounds the calls under way and the callers in line behind them. It takes no lock while nobody waits.
 *
 * <pre>{@code
 * bulkhead.enter(deadline);
 * try { work(); } finally { bulkhead.leave(); }
 * }</pre>
 */
public final class Bulkhead {
    private final Places free;
    private final Monitor monitor = new Monitor();
    private final Waiters<Bulkhead> waiters;

    /** A bulkhead whose errors name the given dependency. {@link Integer#MAX_VALUE} stands for no limit. */
    public Bulkhead(String name, int maxConcurrent, int maxWaiting, Clock clock) {
        if (maxConcurrent < 1) {
            throw Settings.invalid("max-concurrent", Integer.toString(maxConcurrent), "at least 1");
        }
        if (maxWaiting < 0) {
            throw Settings.invalid("max-waiting", Integer.toString(maxWaiting), "at least 0");
        }
        free = new Places(maxConcurrent);
        waiters = new Waiters<>(name, maxWaiting, clock, monitor, Bulkhead::leave);
    }

    /** Takes a place if one is free and nobody is in line for it. */
    public boolean tryEnter() {
        return waiters.size() == 0 && free.take(home());
    }

    /**
     * Takes a place, waiting for one if need be.
     *
     * @throws dev.rideout.ShedException at once, if the line is full
     * @throws dev.rideout.DeadlineExceededException if no place came free in time
     */
    public void enter(Deadline deadline) throws InterruptedException {
        if (!tryEnter()) {
            waiters.await(admit(deadline));
        }
    }

    /** Like {@link #enter}, without blocking. Cancelling the future leaves the line. Its dependents must not block. */
    public CompletableFuture<Bulkhead> admit(Deadline deadline) {
        if (tryEnter()) {
            return CompletableFuture.completedFuture(this);
        }
        return monitor.get(() -> {
            serve();
            if (tryEnter()) {
                return CompletableFuture.completedFuture(this);
            }
            CompletableFuture<Bulkhead> turn = waiters.join(deadline);
            // Whoever left just now saw an empty line, and woke nobody.
            serve();
            return turn;
        });
    }

    /** Gives a place back. Call it once for each that was taken. */
    public void leave() {
        free.giveBack(home());
        if (waiters.size() > 0) {
            monitor.run(this::serve);
        }
    }

    /** How many callers are in line. */
    public int waiting() {
        return waiters.size();
    }

    private void serve() {
        while (waiters.size() > 0 && free.take(home())) {
            waiters.grant(this);
        }
    }

    private static int home() {
        return (int) Thread.currentThread().getId();
    }
}
