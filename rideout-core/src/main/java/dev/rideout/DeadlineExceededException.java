package dev.rideout;

/** The deadline passed before the call could start. See {@link RejectedException} for an example. */
public final class DeadlineExceededException extends RejectedException {
    /** Reports a call to the named dependency. */
    public DeadlineExceededException(String dependency) {
        super(dependency, "the deadline passed before its turn came. Try again later, or raise deadline.");
    }
}
