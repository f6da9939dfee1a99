package dev.rideout.outbox.job;

import dev.rideout.outbox.DeadLetter;
import dev.rideout.outbox.store.DeadTable;
import dev.rideout.outbox.store.Headers;
import dev.rideout.outbox.store.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The dead jobs that match a filter for dead letters. */
public record DeadJobs(DeadTable filter) {
    private static final int BATCH = 1000;
    private static final String SUMMARY = "id, type, unique_key, attempts, added_ms, due_ms, error";

    public List<DeadLetter> list(int limit) throws SQLException {
        return filter.store().read(sql -> select(sql, SUMMARY, JobClaims.NEVER, limit, DeadJobs::summary));
    }

    public List<DeadLetter.Whole> show(int limit) throws SQLException {
        return filter.store()
                .read(sql ->
                        select(sql, SUMMARY + ", detail, headers, payload", JobClaims.NEVER, limit, DeadJobs::whole));
    }

    /** Takes them out in batches. One that is parked again meanwhile stays. */
    public long remove(boolean retry) throws SQLException {
        long began = filter.store().autocommit(JobTable::now);
        long removed = 0;
        while (true) {
            long[] batch = filter.store().read(sql -> select(sql, "seq", began, BATCH, row -> row.getLong(1))).stream()
                    .mapToLong(Long::longValue)
                    .toArray();
            if (batch.length > 0) {
                removed += filter.store().transaction(sql -> remove(sql, batch, retry));
            }
            if (batch.length < BATCH) {
                return removed;
            }
        }
    }

    /** Makes a dead letter of the waiting job with the filter's id. A recurring job is left, since it is its schedule. */
    public long park() throws SQLException {
        if (!filter.includesJobs()) {
            return 0;
        }
        String waiting = " AND state + 0 IN (" + JobTable.WAITING + ", " + JobTable.RETRY + ") AND slot <> ?";
        // No index serves this search, so it is made without locks.
        long[] found = filter
                .store()
                .autocommit(sql -> sql.list(
                        "SELECT seq FROM {schema}.outbox_job WHERE id = {uuid_parameter} AND type = COALESCE(?, type)",
                        row -> row.getLong(1),
                        filter.id(),
                        filter.topic()))
                .stream()
                .mapToLong(Long::longValue)
                .toArray();
        return found.length == 0
                ? 0
                : filter.store()
                        .transaction(sql -> sql.update(
                                "UPDATE " + JobTable.bySeq(sql) + " SET state = " + JobTable.DEAD
                                        + ", due_ms = {now}, slot = CAST({new_uuid} AS CHAR(36)),"
                                        + " error = 'Parked by an operator', detail = '' WHERE seq {in}" + waiting,
                                found,
                                RecurringJobs.SLOT));
    }

    private static int remove(Sql sql, long[] batch, boolean retry) throws SQLException {
        String change = retry
                ? "UPDATE " + JobTable.bySeq(sql) + " SET state = " + JobTable.RETRY
                        + ", due_ms = {now}, attempts = 0, outages = 0, suspicion = 0, error = NULL, detail = NULL"
                : JobTable.deleteBySeq(sql);
        // The sum keeps the planner from walking all dead jobs by their state.
        return sql.update(change + " WHERE seq {in} AND state + 0 = " + JobTable.DEAD, (Object) batch);
    }

    private <T> List<T> select(Sql sql, String columns, long parkedBy, int limit, Sql.Reader<T> reader)
            throws SQLException {
        if (!filter.includesJobs()) {
            return List.of();
        }
        StringBuilder query = new StringBuilder("SELECT %s FROM %s WHERE state = %d AND due_ms <= ?"
                .formatted(columns, JobTable.byDue(sql), JobTable.DEAD));
        List<Object> arguments = new ArrayList<>(List.of(parkedBy));
        String type = filter.topic();
        if (type != null) {
            query.append(" AND type = ?");
            arguments.add(type);
        }
        String id = filter.id();
        if (id != null) {
            query.append(" AND id = {uuid_parameter}");
            arguments.add(id);
        }
        arguments.add(limit);
        return sql.list(query + JobTable.inOrder(sql, type != null) + " LIMIT ?", reader, arguments.toArray());
    }

    private static DeadLetter summary(ResultSet row) throws SQLException {
        return new DeadLetter(
                JobTable.DESTINATION,
                row.getString(1),
                row.getString(2),
                row.getString(3),
                null,
                row.getInt(4),
                Instant.ofEpochMilli(row.getLong(5)),
                Instant.ofEpochMilli(row.getLong(6)),
                false,
                row.getString(7));
    }

    private static DeadLetter.Whole whole(ResultSet row) throws SQLException {
        String headers = row.getString(9);
        return new DeadLetter.Whole(
                summary(row),
                row.getString(8),
                Headers.read(headers).orElse(Map.of("unreadable", String.valueOf(headers))),
                row.getBytes(10));
    }
}
