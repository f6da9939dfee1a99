package dev.rideout.outbox.store;

import dev.rideout.spi.Settings;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The destinations and their topics. Every change takes the router's lock, so each message meets one version. */
public final class Registry {
    /** Stands for every topic. */
    public static final String ALL = "";

    public record Entry(long id, String name, Set<String> topics) {
        public boolean wants(String topic) {
            return topics.contains(ALL) || topics.contains(topic);
        }
    }

    /** {@code now} is the database's clock, or 0 if there is no destination. */
    public record Snapshot(List<Entry> destinations, long now) {
        public boolean wants(String topic) {
            return destinations.stream().anyMatch(destination -> destination.wants(topic));
        }

        /** Throws {@link IllegalArgumentException} if there is none of that name. */
        public Entry named(String name) {
            List<String> names = destinations.stream().map(Entry::name).toList();
            if (!names.contains(name)) {
                throw new IllegalArgumentException("No destination " + Settings.quote(name) + " is registered."
                        + (names.isEmpty() ? "" : " Did you mean " + Settings.nearest(name, names) + "?"));
            }
            return destinations.get(names.indexOf(name));
        }
    }

    private Registry() {}

    public static Snapshot read(Sql sql) throws SQLException {
        Map<Long, Entry> entries = new LinkedHashMap<>();
        List<Long> clock = sql.list("""
                SELECT d.destination, d.name, t.topic, {now} FROM {schema}.outbox_destination d
                JOIN {schema}.outbox_topic t ON t.destination = d.destination""", row -> {
            String name = row.getString(2);
            entries.computeIfAbsent(row.getLong(1), id -> new Entry(id, name, new TreeSet<>()))
                    .topics()
                    .add(row.getString(3));
            return row.getLong(4);
        });
        return new Snapshot(List.copyOf(entries.values()), clock.isEmpty() ? 0 : clock.get(0));
    }

    /** Adds destinations and topics, and takes none away: an older relay may be starting beside a newer one. */
    public static Snapshot register(Sql sql, Map<String, Set<String>> wanted) throws SQLException {
        Intake.lock(sql);
        Snapshot before = read(sql);
        boolean grew = false;
        for (Map.Entry<String, Set<String>> destination : wanted.entrySet()) {
            String name = destination.getKey();
            Entry known = before.destinations().stream()
                    .filter(entry -> entry.name().equals(name))
                    .findAny()
                    .orElse(null);
            if (known == null) {
                sql.update("INSERT INTO {schema}.outbox_destination (name, epoch) VALUES (?, 0)", name);
                long id = sql.number("SELECT destination FROM {schema}.outbox_destination WHERE name = ?", name)
                        .orElseThrow();
                known = new Entry(id, name, Set.of());
            }
            grew |= addTopics(sql, known, destination.getValue());
        }
        if (grew) {
            Intake.readmit(sql);
        }
        return read(sql);
    }

    /** Gives a destination exactly these topics, or removes it if there are none. Returns how many messages went. */
    public static long replace(Sql sql, String name, Set<String> topics, boolean discard) throws SQLException {
        // A backlog may be huge, and every destination waits for the router's lock, so the bulk goes before that.
        long early =
                discard ? others(sql, "outbox_pending", read(sql).named(name).id(), topics, true) : 0;
        Intake.lock(sql);
        long id = read(sql).named(name).id();
        disturb(sql, id);
        long messages = early
                + others(sql, "outbox_pending", id, topics, discard)
                + others(sql, "outbox_dead", id, topics, discard);
        if (messages > 0 && !discard) {
            throw new IllegalStateException(name + " has " + messages + " undelivered messages or dead letters that"
                    + " this would drop. Nothing was changed. Deliver them first, or ask to discard them.");
        }
        sql.update("DELETE FROM {schema}.outbox_topic WHERE destination = ?", id);
        if (topics.isEmpty()) {
            sql.update("DELETE FROM {schema}.outbox_claim WHERE destination = ?", id);
            sql.update("DELETE FROM {schema}.outbox_destination WHERE destination = ?", id);
        } else {
            addTopics(sql, new Entry(id, name, Set.of()), topics);
            Intake.readmit(sql);
        }
        return messages;
    }

    /** Counts a destination's rows that are of none of these topics, and may delete them. */
    private static long others(Sql sql, String table, long destination, Set<String> topics, boolean delete)
            throws SQLException {
        if (topics.contains(ALL)) {
            return 0;
        }
        String rows = " FROM {schema}." + table + " WHERE destination = ?"
                + (topics.isEmpty() ? "" : " AND aggregatetype NOT IN (" + "?, ".repeat(topics.size() - 1) + "?)");
        Object[] arguments =
                Stream.concat(Stream.of(destination), topics.stream()).toArray();
        return delete
                ? sql.update("DELETE" + rows, arguments)
                : sql.number("SELECT COUNT(*)" + rows, arguments).orElseThrow();
    }

    public static long discardUnwanted(Sql sql, String topic) throws SQLException {
        Intake.lock(sql);
        return sql.update("DELETE FROM {schema}.outbox_unwanted WHERE aggregatetype = ?", topic);
    }

    /** Makes every relay read a destination's queue again from its start. The caller holds the router's lock. */
    static void disturb(Sql sql, long destination) throws SQLException {
        sql.update("UPDATE {schema}.outbox_destination SET epoch = epoch + 1 WHERE destination = ?", destination);
        Intake.nudge(sql);
    }

    /** Returns whether any was new. */
    private static boolean addTopics(Sql sql, Entry destination, Set<String> topics) throws SQLException {
        List<@Nullable Object[]> added = topics.stream()
                .filter(topic -> !destination.wants(topic))
                .map(topic -> new @Nullable Object[] {destination.id(), topic})
                .toList();
        sql.batch("INSERT INTO {schema}.outbox_topic VALUES (?, ?)", added);
        return !added.isEmpty();
    }
}
