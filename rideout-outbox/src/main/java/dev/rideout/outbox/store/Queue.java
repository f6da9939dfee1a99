package dev.rideout.outbox.store;

import static dev.rideout.outbox.store.MessageTables.MESSAGE;

import dev.rideout.outbox.Outcome;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One destination's rows in {@code outbox_pending}. No query here reads more than a page of them. */
public record Queue(long destination) {
    /** A larger message is read apart, once it is known to fit in memory. */
    private static final int INLINE_BYTES = 4096;

    private static final int ROWS_FOLLOWED = 2000;
    private static final byte[] UNREAD = new byte[0];

    private static final String COLUMNS = """
            SELECT pos, key_hash, bytes, attempts, CASE WHEN due_ms = 0 THEN 0 ELSE due_ms - {now} END,
                id, aggregatetype, aggregateid, type, added_ms,
            """;

    private static final String SELECT = COLUMNS + """
            CASE WHEN bytes <= %1$d THEN headers END, CASE WHEN bytes <= %1$d THEN payload END
            FROM {schema}.outbox_pending p {by_primary} WHERE destination = ? AND pos > ? AND pos <= ?""".formatted(INLINE_BYTES);

    private static final String IN_TURN = """
             AND NOT EXISTS (SELECT 1 FROM {schema}.outbox_dead d WHERE d.key_hash = p.key_hash
                AND d.destination = p.destination AND d.aggregateid = p.aggregateid AND d.holds_key)
            ORDER BY destination, pos""";

    /** All that was asked for up to the position {@code reached}. */
    public record Page(List<Row> rows, long reached) {}

    /** How much a reader can take. It gets one message even if that is larger. */
    public record Room(int messages, long bytes) {
        static <T> List<T> fitting(List<T> rows, ToIntFunction<T> size, long bytes) {
            int count = 0;
            for (long taken = 0; count < rows.size() && taken < bytes; count++) {
                taken += size.applyAsInt(rows.get(count));
            }
            return rows.subList(0, count);
        }
    }

    /** Whether anything is queued, on any lane. */
    public boolean hasRows(Sql sql, long upTo) throws SQLException {
        return sql.number("""
        SELECT pos FROM {schema}.outbox_pending WHERE destination = ? AND pos <= ?
        ORDER BY destination, pos LIMIT 1""", destination, upTo).isPresent();
    }

    /** It changes when rows appear or become free behind a reader's cursor. -1 once the destination is removed. */
    public long epoch(Sql sql) throws SQLException {
        return sql.number("SELECT epoch FROM {schema}.outbox_destination WHERE destination = ?", destination)
                .orElse(-1L);
    }

    /** The next messages on these lanes, but for those behind a dead letter. */
    public Page scan(Sql sql, int lanes, long after, long upTo, Room room) throws SQLException {
        long end = end(sql, after, upTo, room.messages());
        String onLanes = lanes == Lanes.ALL
                ? ""
                : IntStream.range(0, Lanes.COUNT)
                        .filter(lane -> (lanes & (1 << lane)) != 0)
                        .mapToObj(Integer::toString)
                        .collect(Collectors.joining(", ", " AND MOD(key_hash, " + Lanes.COUNT + ") IN (", ")"));
        return fit(sql, sql.list(SELECT + onLanes + IN_TURN, Queue::row, destination, after, end), end, room);
    }

    /**
     * The next messages of one key. It needs no index of its own, which every message would pay for: what lies between
     * them has mostly been delivered.
     */
    public Page follow(Sql sql, String key, long after, long upTo, Room room) throws SQLException {
        long end = end(sql, after, upTo, ROWS_FOLLOWED);
        List<Row> rows = sql.list(
                SELECT + " AND aggregateid = ?" + IN_TURN + " LIMIT ?",
                Queue::row,
                destination,
                after,
                end,
                key,
                room.messages());
        // MySQL's comparison ignores trailing spaces.
        List<Row> own = rows.stream().filter(row -> key.equals(row.key())).toList();
        return fit(
                sql,
                own,
                rows.size() < room.messages() ? end : rows.get(rows.size() - 1).position(),
                room);
    }

    /** A page's end is fixed first, so that passing over a million rows takes many short queries, not a long one. */
    private long end(Sql sql, long after, long upTo, int rows) throws SQLException {
        return sql.number("""
        SELECT pos FROM {schema}.outbox_pending {by_primary} WHERE destination = ? AND pos > ? AND pos <= ?
        ORDER BY destination, pos LIMIT 1 OFFSET ?""", destination, after, upTo, rows - 1).orElse(upTo);
    }

    public void delete(Sql sql, long[] positions) throws SQLException {
        sql.delete("outbox_pending", "destination = " + destination, "pos", positions);
    }

    /** Stores failed attempts, so that neither their number nor the backoff starts afresh with another relay. */
    public void postpone(Sql sql, List<Retry> retries) throws SQLException {
        sql.batch(
                "UPDATE {schema}.outbox_pending SET attempts = ?, due_ms = {now} + ? WHERE destination = ? AND pos = ?",
                retries.stream()
                        .map(retry -> new @Nullable Object[] {
                            retry.attempts(),
                            retry.waitMillis(),
                            destination,
                            retry.row().position()
                        })
                        .toList());
    }

    public record Retry(Row row, int attempts, long waitMillis) {}

    public record Park(Row row, int attempts, Outcome.Failed failure) {}

    /** Returns those that are dead letters now. Any other has gone, as when a relay that lost its lease delivered it. */
    public List<Park> park(Sql sql, List<Park> parks, boolean holdsKey) throws SQLException {
        List<Park> parked = new ArrayList<>();
        // Not as a batch, in which MariaDB refuses INSERT with SELECT.
        for (Park park : parks) {
            int copied = sql.update(
                    """
                    INSERT INTO {schema}.outbox_dead
                        (destination, pos, key_hash, bytes, %s, parked_ms, holds_key, attempts, error, detail)
                    SELECT destination, pos, key_hash, bytes, %s, {now}, ?, ?, ?, ?
                    FROM {schema}.outbox_pending WHERE destination = ? AND pos = ?""".formatted(MESSAGE, MESSAGE),
                    holdsKey && park.row().key() != null,
                    park.attempts(),
                    Text.error(park.failure().error()),
                    Text.error(park.failure().detail()),
                    destination,
                    park.row().position());
            if (copied > 0 || isDead(sql, park.row())) {
                parked.add(park);
            }
        }
        delete(sql, parks.stream().mapToLong(park -> park.row().position()).toArray());
        return parked;
    }

    /** It is, if an earlier try committed without a reply. */
    private boolean isDead(Sql sql, Row row) throws SQLException {
        return sql.number(
                        "SELECT pos FROM {schema}.outbox_dead WHERE destination = ? AND pos = ?",
                        destination,
                        row.position())
                .isPresent();
    }

    private Page fit(Sql sql, List<Row> rows, long end, Room room) throws SQLException {
        List<Row> fitting = Room.fitting(rows, Row::bytes, room.bytes());
        long reached =
                fitting.size() == rows.size() ? end : rows.get(fitting.size()).position() - 1;
        return new Page(withPayloads(sql, fitting), reached);
    }

    private List<Row> withPayloads(Sql sql, List<Row> rows) throws SQLException {
        long[] large = rows.stream()
                .filter(row -> row.bytes() > INLINE_BYTES)
                .mapToLong(Row::position)
                .toArray();
        if (large.length == 0) {
            return rows;
        }
        Map<Long, Row> whole = sql
                .list(
                        COLUMNS + "headers, payload FROM {schema}.outbox_pending"
                                + " {by_primary} WHERE destination = ? AND pos {in}",
                        Queue::row,
                        destination,
                        large)
                .stream()
                .collect(Collectors.toMap(Row::position, row -> row));
        List<Row> complete = new ArrayList<>();
        for (Row row : rows) {
            Row read = row.bytes() > INLINE_BYTES ? whole.get(row.position()) : row;
            // One that has gone meanwhile was delivered by another relay.
            if (read != null) {
                complete.add(read);
            }
        }
        return complete;
    }

    private static Row row(ResultSet row) throws SQLException {
        return new Row(
                row.getLong(1),
                row.getInt(2),
                row.getInt(3),
                row.getInt(4),
                row.getLong(5),
                row.getString(6),
                row.getString(7),
                row.getString(8),
                row.getString(9),
                row.getLong(10),
                row.getString(11),
                Objects.requireNonNullElse(row.getBytes(12), UNREAD));
    }
}
