package dev.rideout.testkit;

/**
 * Whether a primary's commits wait for a standby.
 *
 * <pre>{@code
 * PostgresServer standby = primary.launchStandby(Replication.SYNCHRONOUS);
 * }</pre>
 */
public enum Replication {
    /** A commit is acknowledged once the standby has it, and waits for as long as the standby is away. */
    SYNCHRONOUS,
    /** A commit is acknowledged at once, so a failover can lose it. */
    ASYNCHRONOUS
}
