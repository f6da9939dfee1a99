package dev.rideout;

/** The dependency is down, so the call failed at once. See {@link RejectedException} for an example. */
public final class CircuitOpenException extends RejectedException {
    /** Reports a call to the named dependency. */
    public CircuitOpenException(String dependency) {
        super(dependency, "its circuit is open. Calls resume by themselves when it recovers.");
    }
}
