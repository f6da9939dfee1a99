package dev.rideout;

import java.time.Duration;
import java.util.Objects;

/**
 * What a rule makes of an exception or a result.
 *
 * <pre>{@code
 * builder.onException(Throttled.class, e -> Failure.overloaded(e.retryAfter()));
 * }</pre>
 *
 * @param kind what the failure proves
 * @param retryAfter the least time to wait before another attempt, even if that is above {@code max-delay}
 */
public record Failure(Kind kind, Duration retryAfter) {
    /** What a failure proves about the operation. */
    public enum Kind {
        /** It had no effect, so any call may be retried. */
        NEVER_APPLIED,
        /** It may have had its effect, so only an idempotent call is retried. */
        MAYBE_APPLIED,
        /** The server asked for less load. That proves nothing, so only an idempotent call is retried. */
        OVERLOADED,
        /** A retry would fail too. It is no mark against the circuit. */
        PERMANENT
    }

    /** A hint that lies in the past counts as none. */
    public Failure {
        Objects.requireNonNull(kind, "kind");
        retryAfter = retryAfter.isNegative() ? Duration.ZERO : retryAfter;
    }

    /** See {@link Kind#NEVER_APPLIED}. */
    public static Failure neverApplied() {
        return new Failure(Kind.NEVER_APPLIED, Duration.ZERO);
    }

    /** See {@link Kind#MAYBE_APPLIED}. */
    public static Failure maybeApplied() {
        return new Failure(Kind.MAYBE_APPLIED, Duration.ZERO);
    }

    /** See {@link Kind#OVERLOADED}. The hint is zero if the server gave none. */
    public static Failure overloaded(Duration retryAfter) {
        return new Failure(Kind.OVERLOADED, retryAfter);
    }

    /** See {@link Kind#PERMANENT}. */
    public static Failure permanent() {
        return new Failure(Kind.PERMANENT, Duration.ZERO);
    }
}
