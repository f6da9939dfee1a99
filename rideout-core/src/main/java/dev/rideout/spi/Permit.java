package dev.rideout.spi;

/**
 * Leave from a {@link Gate} to try the server once. End it with one of these methods; later calls do nothing. A verdict
 * is ignored if the circuit has moved since the permit was issued. See {@link Gate} for an example.
 */
public interface Permit {
    /** The server answered. */
    void succeeded();

    /** The server failed in a way that counts against it. */
    void failed(Throwable cause);

    /** No connection could be made. With a probe, callers now wait for the prober; without, this is a failure. */
    void unreachable(Throwable cause);

    /** Nothing was learned about the server. */
    void release();
}
