package dev.rideout.outbox.store;

import dev.rideout.outbox.Status;
import dev.rideout.outbox.job.JobTable;
import dev.rideout.outbox.slot.ReplicationSlot;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Counts what waits. The tables are read in the order in which messages pass them, so none is missed. */
public final class Census {
    private static final int MOST_TOPICS = 10_000;

    private record Count(long messages, long oldestMillis) {
        static final Count NONE = new Count(0, 0);

        Count plus(Count other) {
            return new Count(messages + other.messages, Math.max(oldestMillis, other.oldestMillis));
        }

        Duration oldest() {
            return Duration.ofMillis(Math.max(0, oldestMillis));
        }
    }

    private Census() {}

    public static Status take(Sql sql) throws SQLException {
        Registry.Snapshot registry = Registry.read(sql);
        Map<String, Count> unrouted = byTopic(sql, "outbox");
        List<Status.Backlog> backlogs = new ArrayList<>();
        for (Registry.Entry destination : registry.destinations()) {
            backlogs.add(backlog(sql, destination, unrouted));
        }
        backlogs.sort(Comparator.comparing(Status.Backlog::destination));

        Map<String, Count> unwanted = byTopic(sql, "outbox_unwanted");
        unrouted.forEach((topic, count) -> {
            if (!registry.wants(topic)) {
                unwanted.merge(topic, count, Count::plus);
            }
        });
        return new Status(
                backlogs,
                unwanted.entrySet().stream()
                        .map(topic -> new Status.Unwanted(
                                topic.getKey(),
                                topic.getValue().messages(),
                                topic.getValue().oldest()))
                        .toList(),
                JobTable.count(sql),
                ReplicationSlot.find(sql).map(ReplicationSlot::status).stream().toList());
    }

    private static Status.Backlog backlog(Sql sql, Registry.Entry destination, Map<String, Count> unrouted)
            throws SQLException {
        long id = destination.id();
        Count waiting = sql.list(
                        "SELECT COUNT(*), {now} - MIN(added_ms) FROM {schema}.outbox_pending WHERE destination = ?",
                        row -> new Count(row.getLong(1), row.getLong(2)),
                        id)
                .get(0);
        for (Map.Entry<String, Count> topic : unrouted.entrySet()) {
            waiting = waiting.plus(destination.wants(topic.getKey()) ? topic.getValue() : Count.NONE);
        }
        String dead = " FROM {schema}.outbox_dead WHERE destination = ?";
        return new Status.Backlog(
                destination.name(),
                destination.topics().contains(Registry.ALL) ? List.of() : List.copyOf(destination.topics()),
                waiting.messages(),
                waiting.oldest(),
                sql.number("SELECT COUNT(*)" + dead, id).orElseThrow(),
                sql.number("SELECT COUNT(DISTINCT aggregateid)" + dead + " AND holds_key", id)
                        .orElseThrow(),
                sql.number(
                                "SELECT COUNT(*) FROM {schema}.outbox_claim WHERE destination = ? AND expires_ms >= {now}",
                                id)
                        .orElseThrow());
    }

    private static Map<String, Count> byTopic(Sql sql, String table) throws SQLException {
        Map<String, Count> counts = new TreeMap<>();
        sql.list(
                        "SELECT aggregatetype, COUNT(*), {now} - MIN(added_ms) FROM {schema}." + table
                                + " GROUP BY aggregatetype ORDER BY COUNT(*) DESC LIMIT " + MOST_TOPICS,
                        row -> Map.entry(row.getString(1), new Count(row.getLong(2), row.getLong(3))))
                .forEach(topic -> counts.put(topic.getKey(), topic.getValue()));
        return counts;
    }
}
