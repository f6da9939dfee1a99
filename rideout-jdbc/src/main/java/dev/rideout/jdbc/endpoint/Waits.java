package dev.rideout.jdbc.endpoint;

import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** What ends a caller's wait for one database ahead of the deadline: the application's own timeouts, and its shutdown. */
public final class Waits {
    private final Set<CompletableFuture<?>> pending = ConcurrentHashMap.newKeySet();
    private volatile Supplier<Optional<Duration>> limit = Optional::empty;
    private volatile boolean stopped;

    Waits() {}

    /** Sets what is asked, on the caller's thread, for the time that the application allows a wait that begins now. */
    public void limitBy(Supplier<Optional<Duration>> applications) {
        limit = applications;
    }

    /** Empty if the application sets no limit. */
    public Optional<Duration> limit() {
        return stopped ? Optional.of(Duration.ZERO) : limit.get();
    }

    /** Ends every wait, and allows no other. Work on a database that is up goes on. */
    public void stop() {
        stopped = true;
        pending.forEach(wait -> wait.cancel(false));
    }

    public boolean isStopped() {
        return stopped;
    }

    /** Has a stop cancel this wait, until {@link #ended}. */
    public void began(CompletableFuture<?> wait) {
        pending.add(wait);
        if (stopped) {
            wait.cancel(false);
        }
    }

    @SuppressWarnings("CollectionUndefinedEquality") // A wait is equal only to itself, as intended.
    public void ended(CompletableFuture<?> wait) {
        pending.remove(wait);
    }
}
