package dev.rideout;

/** Too many callers were waiting already. See {@link RejectedException} for an example. */
public final class ShedException extends RejectedException {
    /** Reports a call to the named dependency. */
    public ShedException(String dependency) {
        super(
                dependency,
                "too many callers are waiting for it. Try again later. Unless it is recovering from an outage, raise max-waiting.");
    }
}
