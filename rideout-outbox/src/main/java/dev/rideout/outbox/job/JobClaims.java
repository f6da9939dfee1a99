package dev.rideout.outbox.job;

import static dev.rideout.outbox.job.JobTable.DEAD;
import static dev.rideout.outbox.job.JobTable.RETRY;
import static dev.rideout.outbox.job.JobTable.RUNNING;
import static dev.rideout.outbox.job.JobTable.WAITING;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.Decision;
import dev.rideout.outbox.engine.History;
import dev.rideout.outbox.store.Dialect;
import dev.rideout.outbox.store.Headers;
import dev.rideout.outbox.store.Sql;
import dev.rideout.outbox.store.Text;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;

/** A relay's statements on the table of jobs. Times are milliseconds on the database's clock. */
final class JobClaims {
    static final long NEVER = Long.MAX_VALUE;

    private static final int LOCK_WAIT_TIMEOUT = 1205;
    private static final String COLUMNS =
            "seq, claim, id, slot, unique_key, added_ms, attempts, outages, detail, suspicion, {now}";
    private static final String SKIP_LOCKED = " FOR UPDATE SKIP LOCKED";
    private static final String OWN = " WHERE seq = ? AND claim = ?";

    /** When a type's first new job and its first retry are due, and when the first of its claims ends. */
    record Head(long waiting, long retry, long expiry) {}

    record Heads(long now, List<Head> types) {}

    /** The delivery is empty if plain SQL stored headers that can't be read. */
    record Taken(ClaimedJob job, Optional<Delivery> delivery) {}

    private record Found(long seq, boolean mayCrash) {}

    private record Claim(long seq, long token) {
        static Claim of(ClaimedJob job) {
            return new Claim(job.seq(), job.claim());
        }
    }

    private JobClaims() {}

    /** The one query of an idle relay. It reads three entries of the index for each type. */
    static Heads peek(Sql sql, List<String> types) throws SQLException {
        StringBuilder query = new StringBuilder("SELECT {now}");
        List<String> arguments = new ArrayList<>();
        for (String type : types) {
            for (int state : List.of(WAITING, RETRY, RUNNING)) {
                query.append(", (SELECT due_ms FROM %s WHERE state = %d AND type = ?%s LIMIT 1)"
                        .formatted(JobTable.byDue(sql), state, JobTable.inOrder(sql, true)));
                arguments.add(type);
            }
        }
        return sql.list(query.toString(), row -> heads(row, types.size()), arguments.toArray())
                .get(0);
    }

    /**
     * Locks waiting jobs, and passes over those that a dropped add has locked.
     *
     * @param oneThatMayCrash whether one of them may be a job that {@linkplain ClaimedJob#mayCrash may crash}
     */
    static long[] find(Sql sql, String type, Search search, int most, boolean oneThatMayCrash) throws SQLException {
        String range = " FROM %s WHERE state = %d AND type = ? AND due_ms > ? AND due_ms <= ?"
                .formatted(JobTable.byDue(sql), search.among() == Search.Among.RETRIES ? RETRY : WAITING);
        boolean newestFirst = search.among() == Search.Among.NEWEST_DOUBTED;
        long after = search.after();
        if (newestFirst && sql.dialect() == Dialect.H2) {
            after = sql.number("SELECT MAX(due_ms) - 1" + range, type, after, search.upTo())
                    .orElseThrow();
        }
        List<Found> found = sql.list(
                "SELECT seq, suspicion" + range + (oneThatMayCrash ? "" : " AND suspicion < " + ClaimedJob.SUSPECTED)
                        + lockingOrder(sql, newestFirst) + " LIMIT ?" + SKIP_LOCKED,
                row -> new Found(row.getLong(1), row.getInt(2) >= ClaimedJob.SUSPECTED),
                type,
                after,
                search.upTo(),
                most);
        Found allowed = found.stream().filter(Found::mayCrash).findFirst().orElse(null);
        return found.stream()
                .filter(job -> !job.mayCrash() || job.equals(allowed))
                .mapToLong(Found::seq)
                .toArray();
    }

    /** Told to sort, H2 would first lock every job that is due. Left alone it follows the index. */
    private static String lockingOrder(Sql sql, boolean newestFirst) {
        String order = JobTable.inOrder(sql, true);
        return sql.dialect() == Dialect.H2 ? "" : newestFirst ? order.replace(",", " DESC,") + " DESC" : order;
    }

    /** Claims the jobs that {@link #find} has locked, counts their attempts and frees their keys. */
    static List<Taken> take(Sql sql, String type, long[] found, Duration lease, LongSupplier nanos)
            throws SQLException {
        if (found.length == 0 || !mark(sql, found, lease)) {
            return List.of();
        }
        return sql.list(
                "SELECT " + COLUMNS + ", headers, payload FROM " + JobTable.bySeq(sql) + " WHERE seq {in} ORDER BY seq",
                row -> taken(type, row, nanos.getAsLong()),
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

    /** Locks jobs whose claims have run out. */
    static List<ClaimedJob> expired(Sql sql, String type, long dueBy, int most, LongSupplier nanos)
            throws SQLException {
        return sql.list(
                "SELECT %s FROM %s WHERE state = %d AND type = ? AND due_ms <= ?%s LIMIT ?%s"
                        .formatted(COLUMNS, JobTable.byDue(sql), RUNNING, lockingOrder(sql, false), SKIP_LOCKED),
                row -> claimed(row, nanos.getAsLong()),
                type,
                dueBy,
                most);
    }

    /**
     * Extends claims, even those that have run out, and returns the jobs whose claims have ended. It waits for no row
     * that a handler's transaction has locked: nobody else can take that job meanwhile either.
     */
    static List<ClaimedJob> renew(Sql sql, List<ClaimedJob> jobs, Duration lease) throws SQLException {
        Set<Claim> locked = claims(sql, jobs, SKIP_LOCKED);
        long[] own =
                seqs(jobs.stream().filter(job -> locked.contains(Claim.of(job))).toList());
        if (own.length > 0) {
            sql.update(
                    "UPDATE " + JobTable.bySeq(sql) + " SET due_ms = {now} + ? WHERE seq {in}", lease.toMillis(), own);
        }
        Set<Claim> standing = own.length == jobs.size() ? locked : claims(sql, jobs, "");
        return jobs.stream().filter(job -> !standing.contains(Claim.of(job))).toList();
    }

    /** Whether the claim stands, but another transaction has locked its row. */
    static boolean isLockedByOther(Sql sql, ClaimedJob job) throws SQLException {
        return claims(sql, List.of(job), SKIP_LOCKED).isEmpty()
                && claims(sql, List.of(job), "").contains(Claim.of(job));
    }

    private static Set<Claim> claims(Sql sql, List<ClaimedJob> jobs, String locking) throws SQLException {
        return jobs.isEmpty()
                ? Set.of()
                : new HashSet<>(sql.list(
                        "SELECT seq, claim FROM " + JobTable.bySeq(sql) + " WHERE seq {in}" + locking,
                        row -> new Claim(row.getLong(1), row.getLong(2)),
                        (Object) seqs(jobs)));
    }

    private static long[] seqs(List<ClaimedJob> jobs) {
        return jobs.stream().mapToLong(ClaimedJob::seq).toArray();
    }

    /**
     * Ends a claim, and returns false if it had ended already.
     *
     * @param dueBy the time for a job that is due at once
     * @param nanos the scheduler's clock, read before the transaction began
     */
    static boolean settle(Sql sql, JobType type, ClaimedJob job, Verdict verdict, long dueBy, long nanos)
            throws SQLException {
        Decision decision = verdict.decision();
        if (decision instanceof Decision.Park park) {
            return park(sql, type, job, park.failure());
        } else if (decision instanceof Decision.Retry retry) {
            return putBack(sql, job, verdict, retry.after(), retry.history(), dueBy, nanos);
        } else if (decision instanceof Decision.Pause pause) {
            return putBack(sql, job, verdict, pause.after(), pause.history(), dueBy, nanos);
        }
        return finish(sql, type, job);
    }

    /**
     * Ends a job that is done, and returns false if its claim had ended. It may run in a handler's transaction, so it
     * goes by the primary key: through another index, InnoDB would lock a gap against every producer.
     */
    static boolean finish(Sql sql, JobType type, ClaimedJob job) throws SQLException {
        Schedule schedule = RecurringJobs.scheduleOf(type, job);
        return schedule != null
                ? RecurringJobs.advance(sql, type.name(), schedule, job)
                : sql.update(JobTable.deleteBySlot(sql) + " AND claim = ?", type.name(), job.slot(), job.claim()) == 1;
    }

    private static boolean park(Sql sql, JobType type, ClaimedJob job, Outcome.Failed failure) throws SQLException {
        Schedule schedule = RecurringJobs.scheduleOf(type, job);
        if (schedule != null) {
            return RecurringJobs.park(sql, type.name(), schedule, job, failure);
        }
        String change = " SET claim = 0, state = ?, error = ?, detail = ?, due_ms = {now},"
                + " slot = CASE WHEN slot = ? THEN CAST({new_uuid} AS CHAR(36)) ELSE slot END";
        return sql.update(
                        "UPDATE " + JobTable.bySeq(sql) + change + OWN,
                        DEAD,
                        Text.error(failure.error()),
                        Text.error(failure.detail()),
                        RecurringJobs.SLOT,
                        job.seq(),
                        job.claim())
                == 1;
    }

    /** A job with a key goes among the retries even if it hasn't failed, since only there is it found by that key. */
    private static boolean putBack(
            Sql sql, ClaimedJob job, Verdict verdict, Duration wait, History history, long dueBy, long nanos)
            throws SQLException {
        long now = JobTable.now(sql);
        return sql.update(
                        "UPDATE " + JobTable.bySeq(sql)
                                + " SET claim = 0, state = ?, attempts = ?, outages = ?, suspicion = ?, detail = ?,"
                                + " due_ms = ?" + OWN,
                        history.hasFailed() || job.keyed() ? RETRY : WAITING,
                        history.attempts(),
                        history.outages(),
                        verdict.crashes(),
                        new StoredHistory(nanos, now).write(history),
                        wait.isZero() ? dueBy : now + wait.toMillis(),
                        job.seq(),
                        job.claim())
                == 1;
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

    private static ClaimedJob claimed(ResultSet row, long nanos) throws SQLException {
        return new ClaimedJob(
                row.getLong(1),
                row.getLong(2),
                row.getString(3),
                row.getString(4),
                row.getString(5) != null,
                row.getLong(6),
                new StoredHistory(nanos, row.getLong(11)).read(row.getInt(7) - 1, row.getInt(8), row.getString(9)),
                row.getInt(10));
    }

    private static Taken taken(String type, ResultSet row, long nanos) throws SQLException {
        ClaimedJob job = claimed(row, nanos);
        String key = row.getString(5);
        Optional<Map<String, String>> headers = Headers.read(row.getString(12));
        byte[] payload = row.getBytes(13);
        Instant added = Instant.ofEpochMilli(job.addedMillis());
        return new Taken(
                job, headers.map(read -> new Delivery(job.id(), type, key, null, read, payload, added, job.attempt())));
    }
}
