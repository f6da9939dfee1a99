package dev.rideout;

/** Where a dependency's circuit stands. */
public enum CircuitState {
    /** Healthy: every call is admitted. */
    CLOSED,
    /** The server is unreachable. Callers wait while one prober backs off. */
    RECONNECTING,
    /** The server stayed down. Calls fail at once. */
    OPEN,
    /** Trial calls are finding out whether the server is back. */
    HALF_OPEN,
    /** The server is back, and admitted concurrency grows with each good round. */
    RAMPING
}
