package dev.rideout.outbox.store;

import static dev.rideout.outbox.store.MessageTables.MESSAGE;

import dev.rideout.outbox.DeadLetter;
import dev.rideout.outbox.job.JobTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The dead letters that match a filter, in which null matches anything. */
public record DeadTable(
        Store store,
        @Nullable String destination,
        @Nullable String topic,
        @Nullable String id) {
    private static final int BATCH = 1000;
    private static final String UUID = "\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}";
    private static final String SUMMARY =
            "id, aggregatetype, aggregateid, type, attempts, added_ms, parked_ms, holds_key, error";

    private record Where(String text, List<@Nullable Object> arguments) {
        @Nullable
        Object[] with(Object... more) {
            List<@Nullable Object> all = new ArrayList<>(arguments);
            all.addAll(List.of(more));
            return all.toArray();
        }
    }

    private interface Read<T> {
        T read(String destination, ResultSet row) throws SQLException;
    }

    public boolean includesJobs() {
        return (destination == null || destination.equals(JobTable.DESTINATION)) && !isImpossible();
    }

    public List<DeadLetter> list(int limit) throws SQLException {
        return select(SUMMARY, limit, DeadTable::summary);
    }

    public List<DeadLetter.Whole> show(int limit) throws SQLException {
        return select(
                SUMMARY + ", detail, headers, payload",
                limit,
                (name, row) -> new DeadLetter.Whole(
                        summary(name, row),
                        row.getString(10),
                        Headers.read(row.getString(11)).orElse(Map.of("unreadable", String.valueOf(row.getString(11)))),
                        row.getBytes(12)));
    }

    /** Takes them out, oldest first and in batches. Each is met once, so one that is parked again meanwhile stays. */
    public long remove(boolean retry) throws SQLException {
        long removed = 0;
        for (Registry.Entry entry : destinations()) {
            long[] batch = {0};
            do {
                long after = batch[batch.length - 1];
                batch = store.transaction(sql -> remove(sql, entry, after, retry));
                removed += batch.length;
            } while (batch.length == BATCH);
        }
        return removed;
    }

    private long[] remove(Sql sql, Registry.Entry entry, long after, boolean retry) throws SQLException {
        Intake.lock(sql);
        Where where = where("outbox_dead", entry);
        long[] positions = sql
                .list(
                        "SELECT pos" + where.text() + " AND pos > ? ORDER BY destination, pos LIMIT " + BATCH,
                        row -> row.getLong(1),
                        where.with(after))
                .stream()
                .mapToLong(Long::longValue)
                .toArray();
        if (positions.length > 0) {
            Registry.disturb(sql, entry.id());
            String chosen = " WHERE destination = ? AND pos {in}";
            if (retry) {
                // Its old position puts it back in front of the messages that waited for it.
                String columns = "destination, pos, key_hash, bytes, " + MESSAGE;
                sql.update(
                        "INSERT INTO {schema}.outbox_pending (%s) SELECT %s FROM {schema}.outbox_dead"
                                        .formatted(columns, columns)
                                + chosen,
                        entry.id(),
                        positions);
            }
            sql.delete("outbox_dead", "destination = " + entry.id(), "pos", positions);
        }
        return positions;
    }

    /** Makes dead letters of the pending messages that match, and returns how many. */
    public long park(boolean holdsKey) throws SQLException {
        long parked = 0;
        for (Registry.Entry entry : destinations()) {
            Where where = where("outbox_pending", entry);
            // No index serves this search, so it is made before the lock that every destination waits for.
            for (long position : store.autocommit(
                    sql -> sql.list("SELECT pos" + where.text(), row -> row.getLong(1), where.with()))) {
                parked += store.transaction(sql -> park(sql, entry.id(), position, holdsKey));
            }
        }
        return parked;
    }

    private static int park(Sql sql, long destination, long position, boolean holdsKey) throws SQLException {
        Intake.lock(sql);
        String row = " FROM {schema}.outbox_pending WHERE destination = ? AND pos = ?";
        if (sql.number("SELECT pos" + row + " FOR UPDATE", destination, position)
                .isEmpty()) {
            return 0;
        }
        String columns = "destination, pos, key_hash, bytes, attempts, " + MESSAGE;
        sql.update(
                "INSERT INTO {schema}.outbox_dead (%1$s, parked_ms, holds_key, error, detail) SELECT %1$s, {now}, %2$s, ?, ''"
                                .formatted(columns, holdsKey ? "aggregateid IS NOT NULL" : "FALSE")
                        + row,
                "Parked by an operator",
                destination,
                position);
        sql.delete("outbox_pending", "destination = " + destination, "pos", new long[] {position});
        Registry.disturb(sql, destination);
        return 1;
    }

    private <T> List<T> select(String columns, int limit, Read<T> read) throws SQLException {
        List<T> found = new ArrayList<>();
        for (Registry.Entry entry : destinations()) {
            Where where = where("outbox_dead", entry);
            found.addAll(store.autocommit(sql -> sql.list(
                    "SELECT " + columns + where.text() + " ORDER BY destination, pos LIMIT ?",
                    row -> read.read(entry.name(), row),
                    where.with(limit - found.size()))));
        }
        return found;
    }

    private List<Registry.Entry> destinations() throws SQLException {
        if (JobTable.DESTINATION.equals(destination)) {
            return List.of();
        }
        Registry.Snapshot registry = store.autocommit(Registry::read);
        List<Registry.Entry> chosen =
                destination == null ? registry.destinations() : List.of(registry.named(destination));
        return isImpossible() ? List.of() : chosen;
    }

    /** Where the column is a UUID, comparing it with other text is an error. */
    private boolean isImpossible() {
        return id != null && store.schema().dialect() != Dialect.MYSQL && !id.matches(UUID);
    }

    private Where where(String table, Registry.Entry entry) {
        StringBuilder text = new StringBuilder(" FROM {schema}." + table + " WHERE destination = ?");
        List<@Nullable Object> arguments = new ArrayList<>(List.of(entry.id()));
        if (topic != null) {
            text.append(" AND aggregatetype = ?");
            arguments.add(topic);
        }
        if (id != null) {
            text.append(" AND id = {uuid_parameter}");
            arguments.add(id);
        }
        return new Where(text.toString(), arguments);
    }

    private static DeadLetter summary(String destination, ResultSet row) throws SQLException {
        return new DeadLetter(
                destination,
                row.getString(1),
                row.getString(2),
                row.getString(3),
                row.getString(4),
                row.getInt(5),
                Instant.ofEpochMilli(row.getLong(6)),
                Instant.ofEpochMilli(row.getLong(7)),
                row.getBoolean(8),
                row.getString(9));
    }
}
