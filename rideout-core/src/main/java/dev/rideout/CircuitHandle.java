package dev.rideout;

/**
 * A live view of one circuit, and the operator's switch for it. Every method is quick, and safe from any thread.
 *
 * <pre>{@code
 * payments.circuit().force(CircuitHandle.Force.OPEN);   // maintenance begins
 * payments.circuit().force(CircuitHandle.Force.NONE);   // and ends with a ramp
 * }</pre>
 */
public interface CircuitHandle {
    /** What a circuit guards. */
    enum Kind {
        /** Calls made through a {@link Dependency}. */
        DEPENDENCY,
        /** A database. */
        JDBC,
        /** An HTTP upstream. */
        HTTP,
        /** A relay as a whole. */
        RELAY,
        /** One of a relay's destinations. */
        DESTINATION,
        /** The handler of one type of job. */
        JOBS,
        /** A consumer's handler. */
        CONSUMER
    }

    /** An operator's order. It holds in this process, until the next one. */
    enum Force {
        /** The circuit decides for itself. */
        NONE,
        /** Calls fail at once, and nothing probes. Those under way finish. */
        OPEN,
        /** The circuit closes and never opens. Where there is a probe, callers still wait for an unreachable server. */
        CLOSED
    }

    /** The name in its events. Several circuits may have the same. */
    String name();

    /** What it guards. */
    Kind kind();

    /** The settings in force. */
    Policy policy();

    /** Where it stands. */
    CircuitState state();

    /** How many callers wait for the prober or the ramp. */
    int waiting();

    /** How many attempts the server has answered. For a database these are attempts to connect. */
    long succeeded();

    /** How many attempts have counted against the server. */
    long failed();

    /** The order in force. */
    Force forced();

    /** Gives an order. It does nothing once the circuit's owner is closed. */
    void force(Force force);
}
