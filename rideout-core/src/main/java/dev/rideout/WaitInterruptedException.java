package dev.rideout;

/** The thread was interrupted before the call could start. Its flag is still set. See {@link RejectedException} for an example. */
public final class WaitInterruptedException extends RejectedException {
    /** Reports a call to the named dependency. */
    public WaitInterruptedException(String dependency) {
        super(dependency, "the thread was interrupted while it waited.");
    }
}
