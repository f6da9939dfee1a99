package dev.rideout.spi;

import dev.rideout.AttemptHistory;
import java.util.Arrays;

/**
 * Keeps layers of retries from multiplying. The mark travels with the exception, as a suppressed one, so it crosses
 * threads and survives wrapping.
 *
 * <pre>{@code
 * Nesting.markRetried(failure);
 * throw failure;
 * }</pre>
 */
public final class Nesting {
    private Nesting() {}

    /** Marks a failure so that no enclosing {@code Dependency} retries it. */
    public static void markRetried(Throwable failure) {
        if (!isMarked(failure)) {
            failure.addSuppressed(new AlreadyRetried());
        }
        RetryMark.set(RetryMark.current());
        Scope.current().noteRetried(failure);
    }

    /** Whether {@link #markRetried} marked this failure or one of its causes. */
    public static boolean isMarked(Throwable failure) {
        return Causes.chain(failure).stream()
                .flatMap(cause -> Arrays.stream(cause.getSuppressed()))
                .anyMatch(AlreadyRetried.class::isInstance);
    }

    /** Whether this failure is marked, or was retried by a {@code Dependency}. For modules with loops of their own. */
    public static boolean isRetried(Throwable failure) {
        return isMarked(failure) || AttemptHistory.of(failure).stream().anyMatch(AttemptHistory::retried);
    }

    private static final class AlreadyRetried extends RuntimeException {
        AlreadyRetried() {
            super("Rideout has retried this already", null, false, false);
        }
    }
}
