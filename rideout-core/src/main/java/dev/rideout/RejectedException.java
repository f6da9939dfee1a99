package dev.rideout;

/**
 * Rideout did not start the call, so nothing was sent. Rejections come by the thousand in an outage, and therefore
 * carry no stack trace.
 *
 * <pre>{@code
 * try { return payments.call(() -> client.charge(order)); }
 * catch (RejectedException e) { return tryAgainLater(); }
 * }</pre>
 */
public abstract sealed class RejectedException extends RuntimeException
        permits CircuitOpenException, ShedException, DeadlineExceededException, WaitInterruptedException {
    private final String dependency;
    private final String why;

    RejectedException(String dependency, String why) {
        super(null, null, true, false);
        this.dependency = dependency;
        this.why = why;
    }

    /** The name of the dependency that was not called. */
    public String dependency() {
        return dependency;
    }

    @Override
    public String getMessage() {
        return dependency + " was not called: " + why;
    }
}
