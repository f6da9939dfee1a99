package dev.rideout;

import dev.rideout.spi.Causes;
import dev.rideout.spi.Settings;
import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What was tried before a call failed. It is attached to the caller's exception as a suppressed one, so stack traces
 * show it.
 *
 * <pre>{@code
 * catch (IOException e) { int made = AttemptHistory.of(e).get(0).count(); }
 * }</pre>
 */
public final class AttemptHistory extends RuntimeException {
    /** A client may throw one instance again and again, which must not grow without end. */
    private static final int MOST_PER_EXCEPTION = 16;

    /**
     * One failed attempt.
     *
     * @param number counted from 1
     * @param elapsed from the start of the call to the end of this attempt
     * @param kind what the failure proved
     * @param cause its class name and SQLState
     */
    public record Attempt(int number, Duration elapsed, Failure.Kind kind, String cause) implements Serializable {}

    private final String dependency;
    private final List<Attempt> attempts;
    private final Event.GaveUp.Reason reason;
    private final transient @Nullable Clock clock;
    private final long madeAt;

    AttemptHistory(String dependency, List<Attempt> attempts, Event.GaveUp.Reason reason, Clock clock) {
        super(null, null, false, false);
        this.dependency = dependency;
        this.attempts = List.copyOf(attempts);
        this.reason = reason;
        this.clock = clock;
        madeAt = clock.nanoTime();
    }

    /** The histories on a failure and its causes: one for each call that it ended, in the order of the chain. */
    public static List<AttemptHistory> of(Throwable failure) {
        return Causes.chain(failure).stream()
                .flatMap(cause -> Arrays.stream(cause.getSuppressed()))
                .filter(AttemptHistory.class::isInstance)
                .map(AttemptHistory.class::cast)
                .toList();
    }

    /** The name of the dependency that was called. */
    public String dependency() {
        return dependency;
    }

    /** How many attempts were made. */
    public int count() {
        return attempts.get(attempts.size() - 1).number();
    }

    /** The attempts, oldest first; of more than 20, the last 20. */
    public List<Attempt> attempts() {
        return attempts;
    }

    /** Why there was no further attempt. */
    public Event.GaveUp.Reason reason() {
        return reason;
    }

    /** Whether the call was retried, or was held back from a retry that an outer layer must not make in its place. */
    public boolean retried() {
        return switch (reason) {
            case ATTEMPTS_USED, UNSAFE_TO_REPEAT, PERMANENT -> count() > 1;
            case LIMIT_REACHED, DEADLINE, BUDGET_EMPTY, CIRCUIT_OPEN, SHED, ALREADY_RETRIED, INTERRUPTED -> true;
        };
    }

    @Override
    public String getMessage() {
        return attempts.stream()
                .map(attempt -> "#" + attempt.number() + " at "
                        + Settings.text(Duration.ofMillis(attempt.elapsed().toMillis())) + " " + attempt.kind() + " "
                        + attempt.cause())
                .collect(Collectors.joining("; ", dependency + " gave up (" + reason + "): ", ""));
    }

    void attachTo(Throwable failure) {
        if (Arrays.stream(failure.getSuppressed())
                        .filter(AttemptHistory.class::isInstance)
                        .count()
                < MOST_PER_EXCEPTION) {
            failure.addSuppressed(this);
        }
    }

    /** Negative if this was made before the given moment, and positive if after it or on another clock. */
    long since(Clock on, long nanoTime) {
        return on.equals(clock) ? madeAt - nanoTime : 1;
    }
}
