package dev.rideout.spi;

import dev.rideout.Clock;
import dev.rideout.Failure;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An operation that knows more about its attempts than their outcomes show. It takes the place of the dependency's
 * rules, and ends each attempt in time by itself.
 *
 * <pre>{@code
 * class Fetch implements Operation<Reply, IOException>, Judged { ... }
 * dependency.callIdempotent(new Fetch(request));
 * }</pre>
 */
public interface Judged {
    /** The ruling on the attempt that has just ended. Null leaves it to the dependency's rules. */
    @Nullable
    Ruling ruling();

    /** Waits between blocking attempts. It may return early if the next attempt is sure to be abandoned. */
    default void pause(Clock clock, Duration wait) throws InterruptedException {
        clock.sleep(wait);
    }

    /** What a failed attempt proves, and what else follows from it. */
    record Ruling(Failure failure, Set<Note> notes) {}

    /** What sets a failed attempt apart from others of its kind. */
    enum Note {
        /** The operation must not be made again. */
        UNSAFE,
        /** The server has retried this failure further down. */
        RETRIED,
        /** The caller lost interest. */
        ABANDONED,
        /** It says nothing of the dependency as a whole, so the circuit doesn't hear of it. */
        LOCAL,
        /** A retry adds no load to a server in trouble, so it needs no budget. */
        FREE,
        /** The client library made a retry of its own, which the budget pays for. */
        SENT_TWICE
    }
}
