package dev.rideout.spi;

import dev.rideout.Clock;
import java.time.Duration;

/**
 * The moment at which waiting ends.
 *
 * <pre>{@code
 * Permit permit = gate.enter(Deadline.after(clock, policy.deadline()));
 * }</pre>
 */
public final class Deadline {
    private final Clock clock;
    private final long at;

    private Deadline(Clock clock, long at) {
        this.clock = clock;
        this.at = at;
    }

    /** A deadline that far from now, or the limit that the user set on the enclosing call if it comes first. */
    public static Deadline after(Clock clock, Duration duration) {
        long now = clock.nanoTime();
        long nanos = duration.compareTo(Settings.LONGEST) > 0
                ? Settings.LONGEST.toNanos()
                : duration.isNegative() ? 0 : duration.toNanos();
        return new Deadline(clock, now + Scope.current().cap(clock, now, nanos));
    }

    /** A deadline at exactly this reading of {@link Clock#nanoTime}. */
    public static Deadline at(Clock clock, long nanoTime) {
        return new Deadline(clock, nanoTime);
    }

    /** The time left, never negative. */
    public Duration remaining() {
        return Duration.ofNanos(Math.max(0, at - clock.nanoTime()));
    }

    /** Whether no time is left. */
    public boolean passed() {
        return at - clock.nanoTime() <= 0;
    }
}
