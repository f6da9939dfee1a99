package dev.rideout.outbox.job;

import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Headers;
import dev.rideout.outbox.store.Sql;
import dev.rideout.outbox.store.Store;
import dev.rideout.outbox.store.Text;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A recurring job is one row with a fixed slot, which is moved on to its next tick instead of being deleted. The primary
 * key allows no second one, so no tick runs twice and no two runs overlap, however many relays there are. Its {@code
 * added_ms} is the tick, and a header says which schedule that came from.
 */
public final class RecurringJobs {
    /** The row's slot, and so the key by which it can be cancelled. */
    public static final String SLOT = "rideout-schedule";

    private static final String NEXT_TICK = """
             SET id = {uuid_parameter}, headers = ?, added_ms = ?, due_ms = ?,
                state = 0, claim = 0, attempts = 0, outages = 0, suspicion = 0, detail = NULL
            WHERE type = ? AND slot = ? AND claim = ?""";

    private RecurringJobs() {}

    /** Null for a job that was added in the usual way, and for the last tick of a schedule that has been removed. */
    static @Nullable Schedule scheduleOf(JobType type, ClaimedJob job) {
        return job.slot().equals(SLOT) ? type.schedule() : null;
    }

    /** Adds the row if it is missing, and moves a tick that is yet to come if another schedule chose it. */
    static void register(Store store, String type, Schedule schedule) throws SQLException {
        List<Boolean> same = store.autocommit(sql -> sql.list(
                "SELECT headers FROM " + JobTable.BY_SLOT + " WHERE type = ? AND slot = ?",
                row -> headers(schedule).equals(row.getString(1)),
                type,
                SLOT));
        if (same.isEmpty()) {
            insert(store, type, schedule);
        } else if (!same.get(0)) {
            store.transaction(sql -> reschedule(sql, type, schedule));
        }
    }

    private static void insert(Store store, String type, Schedule schedule) throws SQLException {
        try {
            store.autocommit(sql -> {
                long tick = nextTick(schedule, JobTable.now(sql));
                return sql.update("""
                        INSERT INTO {schema}.outbox_job (type, slot, headers, payload, added_ms, due_ms)
                        VALUES (?, ?, ?, ?, ?, ?)""", type, SLOT, headers(schedule), new byte[0], tick, tick);
            });
        } catch (SQLException e) {
            // An integrity violation means that another relay was first.
            if (!String.valueOf(e.getSQLState()).startsWith("23")) {
                throw e;
            }
        }
    }

    private static boolean reschedule(Sql sql, String type, Schedule schedule) throws SQLException {
        String untouched = " WHERE type = ? AND slot = ? AND state = 0 AND due_ms = added_ms AND due_ms > {now}";
        return sql.number("SELECT 1 FROM " + JobTable.BY_SLOT + untouched + " FOR UPDATE SKIP LOCKED", type, SLOT)
                        .isPresent()
                && moveOn(sql, type, schedule, 0, JobTable.now(sql));
    }

    /** Ends a tick's claim, and returns false if it had ended already. Ticks that have passed meanwhile are left out. */
    static boolean advance(Sql sql, String type, Schedule schedule, ClaimedJob job) throws SQLException {
        // The database's clock may have been set back.
        return moveOn(sql, type, schedule, job.claim(), Math.max(JobTable.now(sql), job.addedMillis()));
    }

    /** Leaves the failed tick behind as a dead letter of its own, so that the schedule goes on. */
    static boolean park(Sql sql, String type, Schedule schedule, ClaimedJob job, Outcome.Failed failure)
            throws SQLException {
        if (!advance(sql, type, schedule, job)) {
            return false;
        }
        sql.update(
                """
                INSERT INTO {schema}.outbox_job (id, type, payload, added_ms, state, attempts, error, detail)
                VALUES ({uuid_parameter}, ?, ?, ?, ?, ?, ?, ?)""",
                job.id(),
                type,
                new byte[0],
                job.addedMillis(),
                JobTable.DEAD,
                job.attempt(),
                Text.error(failure.error()),
                Text.error(failure.detail()));
        return true;
    }

    private static boolean moveOn(Sql sql, String type, Schedule schedule, long claim, long after) throws SQLException {
        long tick = nextTick(schedule, after);
        String id = UUID.randomUUID().toString();
        return sql.update(
                        "UPDATE " + JobTable.BY_SLOT + NEXT_TICK, id, headers(schedule), tick, tick, type, SLOT, claim)
                == 1;
    }

    private static long nextTick(Schedule schedule, long after) {
        return schedule.nextAfter(Instant.ofEpochMilli(after)).toEpochMilli();
    }

    private static String headers(Schedule schedule) {
        return Objects.requireNonNull(Headers.write(Map.of(SLOT, schedule.toString())));
    }
}
