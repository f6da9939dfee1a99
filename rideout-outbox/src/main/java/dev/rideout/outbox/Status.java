package dev.rideout.outbox;

import java.time.Duration;
import java.util.List;

/**
 * What waits in an outbox. While a relay runs, a message that moves during the count may be counted twice.
 *
 * <pre>{@code
 * boolean late = outbox.status().of("events").oldest().toMinutes() > 5;
 * }</pre>
 */
public record Status(List<Backlog> destinations, List<Unwanted> unwanted, List<Jobs> jobs, List<Slot> slots) {
    /** The status of an outbox that has no replication slot. */
    public Status(List<Backlog> destinations, List<Unwanted> unwanted, List<Jobs> jobs) {
        this(destinations, unwanted, jobs, List.of());
    }

    /**
     * One registered destination.
     *
     * @param topics empty if it takes all
     * @param messages those not yet acknowledged, dead letters apart
     * @param oldest the age of the oldest of them, or zero
     * @param parkedKeys keys whose messages wait behind a dead letter
     * @param relays how many are working on the backlog. None is, while it is empty
     */
    public record Backlog(
            String destination,
            List<String> topics,
            long messages,
            Duration oldest,
            long deadLetters,
            long parkedKeys,
            long relays) {}

    /** Messages of a topic that no destination wants. They go to the first one that does. */
    public record Unwanted(String topic, long messages, Duration oldest) {}

    /**
     * The jobs of one type, whether or not it has a worker.
     *
     * @param waiting those that are due, delayed or between attempts
     * @param oldest how long the most overdue of them has been due, or zero
     */
    public record Jobs(String type, long waiting, long running, long deadLetters, Duration oldest) {}

    /**
     * The replication slot that CDC has on PostgreSQL. An outbox has at most one.
     *
     * @param active whether a relay reads it. If none does for half a minute, any relay drops it
     * @param retainedBytes how much of the server's log it keeps from being recycled
     */
    public record Slot(String name, boolean active, long retainedBytes) {}

    /**
     * The backlog of one destination.
     *
     * @throws IllegalArgumentException if there is none of that name
     */
    public Backlog of(String destination) {
        return destinations.stream()
                .filter(backlog -> backlog.destination().equals(destination))
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException("No destination " + destination + " is registered."));
    }
}
