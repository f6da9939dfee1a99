package dev.rideout.outbox.slot;

import dev.rideout.outbox.Status;
import dev.rideout.outbox.store.Dialect;
import dev.rideout.outbox.store.Sql;
import java.sql.SQLException;
import java.util.Optional;

/**
 * An outbox's slot, as one query saw it. No slot of another name, database or plugin is ever looked at.
 *
 * @param position how far its reader has come
 */
public record ReplicationSlot(String name, boolean active, String position, long retainedBytes) {
    private static final String QUERY = """
            SELECT active, CAST(confirmed_flush_lsn AS TEXT), pg_catalog.pg_wal_lsn_diff(
                CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
                     ELSE pg_catalog.pg_current_wal_lsn() END, restart_lsn)
            FROM pg_catalog.pg_replication_slots
            WHERE slot_name = ? AND database = pg_catalog.current_database() AND plugin = 'pgoutput'""";

    public static Optional<ReplicationSlot> find(Sql sql) throws SQLException {
        if (sql.dialect() != Dialect.POSTGRESQL) {
            return Optional.empty();
        }
        String name = SlotNames.of(
                sql.text("SELECT pg_catalog.current_database()"), sql.schema().name());
        return sql
                .list(
                        QUERY,
                        row -> new ReplicationSlot(
                                name, row.getBoolean(1), String.valueOf(row.getString(2)), Math.max(0, row.getLong(3))),
                        name)
                .stream()
                .findAny();
    }

    public Status.Slot status() {
        return new Status.Slot(name, active, retainedBytes);
    }

    /**
     * Keeps any CDC relay from starting on it until the transaction ends. Returns false if one is starting, or if anybody
     * has used or replaced the slot since it was seen.
     */
    boolean lock(Sql sql) throws SQLException {
        return sql.number("SELECT 1 WHERE pg_catalog.pg_try_advisory_xact_lock(" + SlotNames.LOCK + ")", name)
                        .isPresent()
                && find(sql)
                        .filter(now -> !now.active && now.position.equals(position))
                        .isPresent();
    }

    /** The publication stays: it keeps no log, and it may have taken an administrator to create it. */
    void drop(Sql sql) throws SQLException {
        sql.text("SELECT pg_catalog.pg_drop_replication_slot(CAST(? AS NAME))", name);
    }
}
