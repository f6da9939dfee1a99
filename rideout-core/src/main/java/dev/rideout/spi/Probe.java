package dev.rideout.spi;

/**
 * Finds out whether a server is back. It runs off callers' threads and may block. After {@code attempt-timeout}, or 5
 * s without one, it is interrupted and counts as failed.
 *
 * <pre>{@code
 * Probe probe = () -> driver.connect(url, properties).close();
 * }</pre>
 */
@FunctionalInterface
public interface Probe {
    /** Returns if the server is up, and throws if not. */
    void check() throws Exception;
}
