package dev.rideout.outbox;

import java.time.Duration;

/**
 * Thrown by a job's handler to have the job run again later. It uses no attempt, and is no failure. Like any exception
 * it rolls back the transaction that it leaves. From the handler of a message it is an ordinary failure.
 *
 * <pre>{@code
 * if (!export.isReady()) throw new SnoozeException(Duration.ofMinutes(5));
 * }</pre>
 */
public final class SnoozeException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final Duration delay;

    /** Puts the job off for this long, on the database's clock, and at least for a millisecond. */
    public SnoozeException(Duration delay) {
        super("The job is to run again in " + delay);
        this.delay = Job.checkedDelay(delay).toMillis() == 0 ? Duration.ofMillis(1) : delay;
    }

    /** How long the job waits. */
    public Duration delay() {
        return delay;
    }
}
