package dev.rideout.outbox.store;

import dev.rideout.jdbc.install.MysqlInstaller;
import java.sql.SQLException;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Small facts about an installation, kept as further rows of {@code outbox_format}: a key of up to 32 characters with a
 * colon in it, and a number. A table of their own would need new grants, and would stop a logical subscriber.
 */
public final class Notes {
    /** A missing right, on PostgreSQL, on MariaDB and MySQL, and on H2, and a read-only session. */
    private static final Set<String> REFUSED = Set.of("42501", "42000", "90096", "25006", "90097");

    private Notes() {}

    /** Those whose keys start so. There are none where the table is missing, or hidden from this login. */
    public static Map<String, Integer> read(Sql sql, String prefix) throws SQLException {
        Map<String, Integer> notes = new TreeMap<>();
        if (sql.tables().contains(Format.TABLE)) {
            sql.list(
                            "SELECT part, version FROM {schema}.outbox_format WHERE part LIKE ?",
                            row -> Map.entry(row.getString(1), row.getInt(2)),
                            prefix + "%")
                    .forEach(note -> notes.put(note.getKey(), note.getValue()));
        }
        return notes;
    }

    /**
     * Adds a note in autocommit, unless its key is taken or this login may not write here. A login that only produces or
     * only reads needs no more rights for that.
     */
    public static void offer(Sql sql, String key, int number) throws SQLException {
        try {
            if (isWritable(sql)) {
                sql.update("INSERT INTO {schema}.outbox_format (part, version) VALUES (?, ?)", key, number);
            }
        } catch (SQLException e) {
            String state = String.valueOf(e.getSQLState());
            if (!state.startsWith("23") && !REFUSED.contains(state)) {
                throw e;
            }
        }
    }

    /** Removes those whose keys start so. */
    public static void remove(Sql sql, String prefix) throws SQLException {
        sql.update("DELETE FROM {schema}.outbox_format WHERE part LIKE ?", prefix + "%");
    }

    /** Asked first, since a failed write looks like a failover, and MySQL lets an administrator write to a replica. */
    private static boolean isWritable(Sql sql) throws SQLException {
        return switch (sql.dialect()) {
            case POSTGRESQL ->
                sql.text("SELECT pg_catalog.current_setting('transaction_read_only')")
                        .equals("off");
            case MYSQL -> !MysqlInstaller.isReadOnly(sql.connection());
            case H2 -> true;
        };
    }
}
