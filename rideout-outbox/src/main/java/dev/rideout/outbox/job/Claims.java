package dev.rideout.outbox.job;

import static dev.rideout.outbox.job.JobTable.DEAD;
import static dev.rideout.outbox.job.JobTable.RUNNING;
import static dev.rideout.outbox.job.JobTable.SUSPECT;
import static dev.rideout.outbox.job.JobTable.WAITING;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.store.Dialect;
import dev.rideout.outbox.store.Headers;
import dev.rideout.outbox.store.Sql;
import dev.rideout.outbox.store.Text;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** A relay's statements on the table of jobs. Times are milliseconds on the database's clock. */
final class Claims {
    static final long NEVER = Long.MAX_VALUE;

    private static final int LOCK_WAIT_TIMEOUT = 1205;
    private static final String COLUMNS = "seq, claim, id, attempts, outages, suspicion";
    private static final String OWN = " WHERE seq = ? AND claim = ?";

    /** When a type's first waiting job and its first suspect are due, and when the first of its claims ends. */
    record Head(long waiting, long suspect, long expiry) {}

    record Heads(long now, List<Head> types) {}

    /** The delivery is empty if plain SQL stored headers that can't be read. */
    record Taken(Claimed job, Optional<Delivery> delivery) {}

    private Claims() {}

    /** The one query of an idle relay. It reads three entries of the index for each type. */
    static Heads peek(Sql sql, List<String> types) throws SQLException {
        StringBuilder query = new StringBuilder("SELECT {now}");
        List<String> arguments = new ArrayList<>();
        for (String type : types) {
            for (int state : List.of(WAITING, SUSPECT, RUNNING)) {
                query.append(", (SELECT due_ms FROM %s WHERE state = %d AND type = ?%s LIMIT 1)"
                        .formatted(JobTable.byDue(sql), state, JobTable.inOrder(sql, true)));
                arguments.add(type);
            }
        }
        return sql.list(query.toString(), row -> heads(row, types.size()), arguments.toArray())
                .get(0);
    }

    /** Claims jobs, counts their attempts and frees their keys. It passes over a job that a dropped add has locked. */
    static List<Taken> take(Sql sql, String type, int state, long dueBy, int most, Duration lease) throws SQLException {
        long[] found = lock(sql, type, state, dueBy, most).stream()
                .mapToLong(Claimed::seq)
                .toArray();
        if (found.length == 0 || !mark(sql, found, lease)) {
            return List.of();
        }
        return sql.list(
                "SELECT " + COLUMNS + ", unique_key, headers, payload, added_ms FROM " + JobTable.bySeq(sql)
                        + " WHERE seq {in} ORDER BY seq",
                row -> taken(type, row),
                (Object) found);
    }

    /**
     * Freeing a key moves the row. InnoDB makes that wait for a producer whose add outlived a rival's rollback, and no
     * claim would be renewed meanwhile. So on MariaDB it doesn't wait, and returns false.
     */
    private static boolean mark(Sql sql, long[] jobs, Duration lease) throws SQLException {
        boolean mysql = sql.dialect() == Dialect.MYSQL;
        try {
            sql.update(
                    (mysql ? "/*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */ " : "")
                            + "UPDATE " + JobTable.bySeq(sql) + " SET state = " + RUNNING
                            + ", claim = ?, attempts = attempts + 1, due_ms = {now} + ?,"
                            + " slot = CASE WHEN slot = unique_key THEN CAST({new_uuid} AS CHAR(36)) ELSE slot END"
                            + " WHERE seq {in}",
                    ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE),
                    lease.toMillis(),
                    jobs);
            return true;
        } catch (SQLException e) {
            if (mysql && e.getErrorCode() == LOCK_WAIT_TIMEOUT) {
                return false;
            }
            throw e;
        }
    }

    static List<Claimed> lock(Sql sql, String type, int state, long dueBy, int most) throws SQLException {
        // Told to sort, H2 would first lock every job that is due. Left alone it follows the index.
        String order = sql.dialect() == Dialect.H2 ? "" : JobTable.inOrder(sql, true);
        return sql.list(
                "SELECT %s FROM %s WHERE state = %d AND type = ? AND due_ms <= ?%s LIMIT ? FOR UPDATE SKIP LOCKED"
                        .formatted(COLUMNS, JobTable.byDue(sql), state, order),
                Claims::claimed,
                type,
                dueBy,
                most);
    }

    /** Extends a claim, even one that has run out, and returns false if the job has passed to another. */
    static boolean renew(Sql sql, Claimed job, Duration lease) throws SQLException {
        // Counted apart, since a driver may leave out of its count a row that already had the value.
        return sql.update(
                                "UPDATE " + JobTable.bySeq(sql) + " SET due_ms = {now} + ?" + OWN,
                                lease.toMillis(),
                                job.seq(),
                                job.claim())
                        == 1
                || sql.number("SELECT 1 FROM " + JobTable.bySeq(sql) + OWN, job.seq(), job.claim())
                        .isPresent();
    }

    /** Ends a claim, and returns false if it had ended already. A job that is due at once gets the time {@code dueBy}. */
    static boolean settle(Sql sql, Claimed job, Verdict verdict, long dueBy) throws SQLException {
        String update = "UPDATE " + JobTable.bySeq(sql) + " SET claim = 0, state = ?, ";
        if (verdict instanceof Verdict.Again again) {
            boolean atOnce = again.after().equals(Verdict.AT_ONCE);
            return sql.update(
                            update + "attempts = ?, outages = ?, suspicion = ?, due_ms = "
                                    + (atOnce ? "?" : "{now} + ?") + OWN,
                            again.suspicion() >= Claimed.SUSPECTED ? SUSPECT : WAITING,
                            again.attempts(),
                            again.outages(),
                            again.suspicion(),
                            atOnce ? dueBy : again.after().toMillis(),
                            job.seq(),
                            job.claim())
                    == 1;
        }
        if (verdict instanceof Verdict.Park park) {
            return sql.update(
                            update + "error = ?, detail = ?, due_ms = {now}" + OWN,
                            DEAD,
                            Text.error(park.error()),
                            Text.error(park.detail()),
                            job.seq(),
                            job.claim())
                    == 1;
        }
        return sql.update(JobTable.deleteBySeq(sql) + OWN, job.seq(), job.claim()) == 1;
    }

    private static Heads heads(ResultSet row, int types) throws SQLException {
        List<Head> heads = new ArrayList<>();
        for (int column = 2; heads.size() < types; column += 3) {
            heads.add(new Head(time(row, column), time(row, column + 1), time(row, column + 2)));
        }
        return new Heads(row.getLong(1), heads);
    }

    private static long time(ResultSet row, int column) throws SQLException {
        return row.getObject(column) == null ? NEVER : row.getLong(column);
    }

    private static Claimed claimed(ResultSet row) throws SQLException {
        return new Claimed(
                row.getLong(1), row.getLong(2), row.getString(3), row.getInt(4), row.getInt(5), row.getInt(6));
    }

    private static Taken taken(String type, ResultSet row) throws SQLException {
        Claimed job = claimed(row);
        String key = row.getString(7);
        Optional<Map<String, String>> headers = Headers.read(row.getString(8));
        byte[] payload = row.getBytes(9);
        Instant added = Instant.ofEpochMilli(row.getLong(10));
        return new Taken(
                job, headers.map(read -> new Delivery(job.id(), type, key, null, read, payload, added, job.attempt())));
    }
}
