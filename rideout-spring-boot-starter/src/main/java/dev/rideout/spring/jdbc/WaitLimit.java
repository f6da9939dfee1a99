package dev.rideout.spring.jdbc;

import java.time.Duration;
import java.util.Date;
import java.util.Optional;
import org.springframework.transaction.support.ResourceHolderSupport;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** How long the application's own settings let this thread wait for a database. */
final class WaitLimit {
    private WaitLimit() {}

    /** The shorter of a pool's limit and the time that the thread's transaction has left. */
    static Optional<Duration> within(Optional<Duration> pools) {
        Optional<Duration> limit = pools;
        for (Object resource :
                TransactionSynchronizationManager.getResourceMap().values()) {
            // Asking a holder for its time to live would throw once that is over.
            Date deadline = resource instanceof ResourceHolderSupport holder ? holder.getDeadline() : null;
            if (deadline != null) {
                Duration left = Duration.ofMillis(
                        Math.max(0, deadline.toInstant().toEpochMilli() - System.currentTimeMillis()));
                limit = limit.filter(other -> other.compareTo(left) < 0).or(() -> Optional.of(left));
            }
        }
        return limit;
    }
}
