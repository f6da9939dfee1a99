package dev.rideout;

import org.jspecify.annotations.Nullable;

/**
 * Stands for a result that a rule called a failure, in events and for a fallback. Rideout never throws it: without a
 * fallback, the caller gets the last result as it is.
 *
 * <pre>{@code
 * prices.withFallback(e -> e instanceof FailedResultException bad ? describe(bad.result()) : "unreachable");
 * }</pre>
 */
public final class FailedResultException extends RuntimeException {
    private final transient @Nullable Object result;

    FailedResultException(@Nullable Object result) {
        super("A rule called the result a failure", null, true, false);
        this.result = result;
    }

    /** The result of the last attempt. */
    public @Nullable Object result() {
        return result;
    }
}
