package dev.rideout.outbox.job;

import dev.rideout.outbox.Status;
import dev.rideout.outbox.store.Dialect;
import dev.rideout.outbox.store.Format;
import dev.rideout.outbox.store.Sql;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The table of jobs. A released version's steps never change: a change is a new version.
 *
 * <p>A job's {@code slot} is its unique key until it is first claimed, and otherwise a random value or {@link
 * #slotOf its id}. It is in the primary key since InnoDB checks any other unique index with gap locks, which would let
 * one producer's open transaction hold up the relays and other producers.
 *
 * <p>{@code due_ms} is when a waiting job may run, when a running job's claim ends, and when a dead one was parked.
 */
public final class JobTable {
    /** The name under which jobs appear among the dead letters. */
    public static final String DESTINATION = "jobs";

    public static final Format FORMAT = new Format("jobs", List.of(JobTable::version1));

    static final int WAITING = 0;
    static final int RUNNING = 1;
    /** Waiting after an earlier run. The index keeps these apart, so that a new job is found at once beside any number. */
    static final int RETRY = 2;

    static final int DEAD = 3;

    /** The table, for a search by type and slot. */
    static final String BY_SLOT = "{schema}.outbox_job {by_primary}";

    private static final int MOST_TYPES = 10_000;
    private static final int MOST_RACES = 100;
    private static final int NANOS_TO_ROUND_UP = 999_999;
    private static final String INSERT = """
            INSERT INTO {schema}.outbox_job (id, type, slot, unique_key, headers, payload, due_ms)
            VALUES ({uuid_parameter}, ?, ?, ?, ?, ?, GREATEST({now} + ?, ?))""";

    private JobTable() {}

    /**
     * A job to be added. It is due after its delay, or at its instant if that is later.
     *
     * @param headers as they are stored
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record NewJob(
            String id,
            String type,
            @Nullable String key,
            @Nullable String headers,
            byte[] payload,
            Duration delay,
            Instant at) {}

    /** Returns false if the key is taken. Its holder is then locked, and so can't start, until the transaction ends. */
    public static boolean add(Sql sql, NewJob job) throws SQLException {
        String key = job.key();
        @Nullable
        Object[] row = {
            job.id(),
            job.type(),
            key == null ? slotOf(job.id()) : key,
            key,
            job.headers(),
            job.payload(),
            job.delay().toMillis(),
            job.at().plusNanos(NANOS_TO_ROUND_UP).toEpochMilli()
        };
        if (key == null) {
            return sql.update(INSERT, row) == 1;
        }
        return switch (sql.dialect()) {
            // The row is locked even though the condition keeps it from being written.
            case POSTGRESQL ->
                sql.update(INSERT + " ON CONFLICT (type, slot) DO UPDATE SET dropped = 0 WHERE FALSE", row) == 1;
            // Only a row that changes counts as 2, whichever way the driver counts.
            case MYSQL -> sql.update(INSERT + " ON DUPLICATE KEY UPDATE dropped = 1 - dropped", row) == 1;
            case H2 -> lockOrInsert(sql, job.type(), key, row);
        };
    }

    /** Reads the index alone. A job whose claim has run out is waiting. */
    public static List<Status.Jobs> count(Sql sql) throws SQLException {
        long now = now(sql);
        String query = """
                SELECT type, COUNT(*), COUNT(CASE WHEN state = %d AND due_ms > ? THEN 1 END),
                    COUNT(CASE WHEN state = %d THEN 1 END), MIN(CASE WHEN state <> %d THEN due_ms END)
                FROM %s GROUP BY type ORDER BY COUNT(*) DESC LIMIT %d""".formatted(RUNNING, DEAD, DEAD, byDue(sql), MOST_TYPES);
        return sql
                .list(
                        query,
                        row -> new Status.Jobs(
                                row.getString(1),
                                row.getLong(2) - row.getLong(3) - row.getLong(4),
                                row.getLong(3),
                                row.getLong(4),
                                Duration.ofMillis(row.getObject(5) == null ? 0 : Math.max(0, now - row.getLong(5)))),
                        now)
                .stream()
                .sorted(Comparator.comparing(Status.Jobs::type))
                .toList();
    }

    /** The slot of a job without a key. The prefix keeps it apart from a job whose key is this one's id. */
    static String slotOf(String id) {
        return "rideout-" + id;
    }

    static long now(Sql sql) throws SQLException {
        return sql.number("SELECT {now}").orElseThrow();
    }

    /** The table, for a search by state and type. */
    static String byDue(Sql sql) {
        return switch (sql.dialect()) {
            case POSTGRESQL -> "{schema}.outbox_job";
            case MYSQL -> "{schema}.outbox_job FORCE INDEX (outbox_job_due)";
            case H2 -> "{schema}.outbox_job USE INDEX (outbox_job_due)";
        };
    }

    /** The table, for a search by {@code seq}. MySQL would scan a small one, and wait for rows not yet committed. */
    static String bySeq(Sql sql) {
        return "{schema}.outbox_job" + (sql.dialect() == Dialect.MYSQL ? " FORCE INDEX (outbox_job_seq)" : "");
    }

    /** It takes the type and the slot, and more conditions may follow. */
    static String deleteBySlot(Sql sql) {
        return deleteFrom(sql) + BY_SLOT + " WHERE type = ? AND slot = ?";
    }

    /** The index's order within a state. MariaDB sorts all rows if the order names a type that the search has fixed. */
    static String inOrder(Sql sql, boolean oneType) {
        return oneType && sql.dialect() == Dialect.MYSQL
                ? " ORDER BY due_ms, seq"
                : " ORDER BY state, type, due_ms, seq";
    }

    static String deleteBySeq(Sql sql) {
        return deleteFrom(sql) + bySeq(sql);
    }

    /** MySQL takes an index hint only in the form for several tables. */
    private static String deleteFrom(Sql sql) {
        return sql.dialect() == Dialect.MYSQL ? "DELETE {schema}.outbox_job FROM " : "DELETE FROM ";
    }

    /** On H2 a refused statement leaves the transaction usable. */
    private static boolean lockOrInsert(Sql sql, String type, String key, @Nullable Object[] row) throws SQLException {
        for (int race = 1; ; race++) {
            if (sql.number("SELECT 1 FROM {schema}.outbox_job WHERE type = ? AND slot = ? FOR UPDATE", type, key)
                    .isPresent()) {
                return false;
            }
            try {
                return sql.update(INSERT, row) == 1;
            } catch (SQLException e) {
                if (!"23505".equals(e.getSQLState())) {
                    throw e;
                }
                if (race == MOST_RACES) {
                    // Not chained, since H2's message quotes the key.
                    throw new SQLException(
                            "A job with this unique key was added after this transaction's snapshot was taken."
                                    + " Run the transaction again.",
                            "40001");
                }
            }
        }
    }

    private static List<String> version1(Dialect dialect) {
        return dialect.table("outbox_job", """
                seq {identity},
                id {uuid} NOT NULL DEFAULT ({new_uuid}),
                type VARCHAR(255) NOT NULL,
                slot VARCHAR(255) NOT NULL DEFAULT ({new_uuid}),
                unique_key VARCHAR(255),
                headers {text},
                payload {bytes} NOT NULL,
                added_ms BIGINT NOT NULL DEFAULT ({now}),
                due_ms BIGINT NOT NULL DEFAULT ({now}),
                state INTEGER NOT NULL DEFAULT 0,
                claim BIGINT NOT NULL DEFAULT 0,
                attempts INTEGER NOT NULL DEFAULT 0,
                outages INTEGER NOT NULL DEFAULT 0,
                suspicion INTEGER NOT NULL DEFAULT 0,
                dropped INTEGER NOT NULL DEFAULT 0,
                error {text},
                detail {text},
                PRIMARY KEY (type, slot),
                CONSTRAINT outbox_job_size CHECK (
                    OCTET_LENGTH(payload) <= 8388608 AND OCTET_LENGTH(headers) <= 65536)""", "outbox_job_seq (seq)", "outbox_job_due (state, type, due_ms, seq)");
    }
}
