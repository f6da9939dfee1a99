package dev.rideout.cdc;

/** What the log says of the outbox's tables, in the order of the commits. */
sealed interface Change {
    record Added(long sequence) implements Change {}

    /** A relay, this one or another, has moved the row on. */
    record Taken(long sequence) implements Change {}

    /** The outbox was truncated. */
    record Emptied() implements Change {}

    record Routed(long position) implements Change {}

    record Beat(String token) implements Change {}
}
