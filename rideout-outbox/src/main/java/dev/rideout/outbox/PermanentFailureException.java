package dev.rideout.outbox;

/**
 * Thrown by a handler for a message or job that no retry can mend. It becomes a dead letter at once.
 *
 * <pre>{@code
 * if (customer == null) throw new PermanentFailureException("No such customer");
 * }</pre>
 */
public final class PermanentFailureException extends RuntimeException {
    /** The message is kept with the dead letter, and is never logged. */
    public PermanentFailureException(String message) {
        super(message);
    }

    /** The message and the cause are kept with the dead letter, and are never logged. */
    public PermanentFailureException(String message, Throwable cause) {
        super(message, cause);
    }
}
