package dev.rideout.outbox.store;

import static dev.rideout.outbox.store.MessageTables.MESSAGE;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Moves messages from the table that producers write to each destination's queue.
 *
 * <p>Sequence numbers commit out of order, so nobody can read {@code outbox} with a cursor. Positions in a queue are
 * given out under one lock, and so commit in order. Per key the two orders agree: if A committed before B was added, A
 * has the lower number, and whoever sees B sees A.
 */
public final class Intake {
    public static final int BATCH = 2000;

    /**
     * Batches grow to this while a backlog lasts. Until its next vacuum, PostgreSQL begins each by passing over the index
     * entries of all before it.
     */
    private static final int LARGEST_BATCH = 16_000;

    private static final long BATCH_BYTES = 32 << 20;

    /** Positions follow the clock, so that a database which loses its last commits doesn't give one out twice. */
    private static final long POSITIONS_PER_MILLI = 10_000;

    private static final String BYTES = "OCTET_LENGTH(payload) + COALESCE(OCTET_LENGTH(headers), 0)";

    private static final String TO_QUEUE = """
            INSERT INTO {schema}.outbox_pending (destination, pos, key_hash, bytes, %1$s)
            SELECT ?, seq + ?, {hash}, %2$s, %1$s FROM {schema}.outbox {by_primary} WHERE
            """.formatted(MESSAGE, BYTES);

    private static final String TO_UNWANTED = """
            INSERT INTO {schema}.outbox_unwanted (pos, %1$s)
            SELECT seq + ?, %1$s FROM {schema}.outbox {by_primary} WHERE
            """.formatted(MESSAGE);

    /** {@code lastPosition} is the highest that any queue has committed. */
    public record Head(long lastPosition, boolean waiting) {}

    /** {@code more} if the batch ended before the outbox did. */
    public record Routed(long lastPosition, int messages, boolean more, Set<String> unwanted) {
        /** Where messages are large, few fit in a batch, and the server needn't measure many more. */
        public int nextLimit(Dialect dialect) {
            return more ? Math.min(dialect == Dialect.POSTGRESQL ? LARGEST_BATCH : BATCH, 2 * messages) : BATCH;
        }
    }

    private record Arrival(long sequence, String topic, int bytes) {}

    private Intake() {}

    /** The one query of an idle relay. */
    public static Head peek(Sql sql) throws SQLException {
        // Not prepared: a plan made while the table was empty would later scan all its dead rows.
        try (Statement statement = sql.connection().createStatement();
                ResultSet row = statement.executeQuery(
                        sql.schema()
                                .expand(
                                        "SELECT last_pos, (SELECT MIN(seq) FROM {schema}.outbox) FROM {schema}.outbox_router"))) {
            row.next();
            return new Head(row.getLong(1), row.getObject(2) != null);
        }
    }

    /** Takes the lock that orders routing and every change to the destinations, and returns the last position. */
    static long lock(Sql sql) throws SQLException {
        return sql.number("SELECT last_pos FROM {schema}.outbox_router WHERE only_row = 1 FOR UPDATE")
                .orElseThrow();
    }

    /** Makes idle relays look at their queues. The caller holds the lock. */
    static void nudge(Sql sql) throws SQLException {
        sql.update("UPDATE {schema}.outbox_router SET last_pos = last_pos + 1 WHERE only_row = 1");
    }

    public static Routed route(Sql sql, int limit) throws SQLException {
        long last = lock(sql);
        List<Arrival> found = sql.list(
                "SELECT seq, aggregatetype, " + BYTES + " FROM {schema}.outbox ORDER BY seq LIMIT ?",
                row -> new Arrival(row.getLong(1), row.getString(2), row.getInt(3)),
                limit);
        if (found.isEmpty()) {
            return new Routed(last, 0, false, Set.of());
        }
        List<Arrival> batch = Queue.Room.fitting(found, Arrival::bytes, BATCH_BYTES);
        Registry.Snapshot registry = Registry.read(sql);
        long offset = Math.max(last + 1, registry.now() * POSITIONS_PER_MILLI)
                - batch.get(0).sequence();
        for (Registry.Entry destination : registry.destinations()) {
            sql.updateEach(TO_QUEUE, "seq", sequences(batch, destination::wants), destination.id(), offset);
        }
        Set<String> unwanted = batch.stream().map(Arrival::topic).collect(Collectors.toCollection(TreeSet::new));
        unwanted.removeIf(registry::wants);
        sql.updateEach(TO_UNWANTED, "seq", sequences(batch, unwanted::contains), offset);
        sql.delete("outbox", "TRUE", "seq", sequences(batch, topic -> true));
        last = batch.get(batch.size() - 1).sequence() + offset;
        sql.update("UPDATE {schema}.outbox_router SET last_pos = ? WHERE only_row = 1", last);
        return new Routed(last, batch.size(), found.size() == limit || batch.size() < found.size(), unwanted);
    }

    /** Puts the messages that nobody had wanted, and somebody now does, in front of all others. */
    static void readmit(Sql sql) throws SQLException {
        String wanted = """
                 FROM {schema}.outbox_unwanted WHERE aggregatetype IN (SELECT topic FROM {schema}.outbox_topic)
                    OR EXISTS (SELECT 1 FROM {schema}.outbox_topic WHERE topic = '')
                """;
        long count = sql.number("SELECT COUNT(*)" + wanted).orElseThrow();
        if (count > 0) {
            long lowest = Math.min(
                    0, sql.number("SELECT MIN(seq) FROM {schema}.outbox").orElseThrow());
            sql.update(
                    "INSERT INTO {schema}.outbox (seq, %s) SELECT CAST(ROW_NUMBER() OVER (ORDER BY pos) AS DECIMAL(19)) + ?, %s"
                                    .formatted(MESSAGE, MESSAGE)
                            + wanted,
                    lowest - count - 1);
            sql.update("DELETE" + wanted);
        }
    }

    private static long[] sequences(List<Arrival> batch, Predicate<String> topics) {
        return batch.stream()
                .filter(arrival -> topics.test(arrival.topic()))
                .mapToLong(Arrival::sequence)
                .toArray();
    }
}
