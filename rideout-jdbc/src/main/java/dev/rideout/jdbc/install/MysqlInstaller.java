package dev.rideout.jdbc.install;

import dev.rideout.jdbc.dialect.Obstacle;
import dev.rideout.jdbc.dialect.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;

/**
 * Creates tables of Rideout's in one database of a MariaDB or MySQL server.
 *
 * <p>A replica's filter can't be seen from its primary. It judges a row by the database of its table, but a statement by
 * the database that was in use. So the tables are created with their own database in use, and a replica then gets both
 * them and their rows, or neither.
 *
 * @param connection in autocommit
 */
public record MysqlInstaller(Connection connection, String database) {
    /** How the server logs changes for its replicas. */
    public enum LogFormat {
        NONE,
        ROW,
        MIXED,
        STATEMENT;

        public static final String SQL = "IF(@@log_bin, @@binlog_format, 'NONE')";
    }

    /** The database in use; empty if there is none. */
    public static String current(Connection connection) throws SQLException {
        return Queries.one(connection, "SELECT DATABASE() LIMIT 1", row -> Objects.toString(row.getString(1), ""));
    }

    public static LogFormat logFormat(Connection connection) throws SQLException {
        return Queries.one(
                connection, "SELECT " + LogFormat.SQL + " LIMIT 1", row -> LogFormat.valueOf(row.getString(1)));
    }

    public static boolean isReadOnly(Connection connection) throws SQLException {
        return Queries.test(
                connection,
                "SELECT CONCAT(@@global.read_only) NOT IN ('0', 'OFF') OR @@global.innodb_read_only LIMIT 1");
    }

    public static String quote(String name) {
        return "`" + name.replace("`", "``") + "`";
    }

    /**
     * Throws unless the tables can be created unasked. It changes nothing.
     *
     * @param forcesRows whether writes to the tables make a MIXED log use rows
     */
    public void check(boolean forcesRows) throws SQLException {
        refuseIfReadOnly();
        LogFormat format = logFormat(connection);
        if (format != LogFormat.NONE && !Queries.test(connection, "SELECT @@sql_log_bin LIMIT 1")) {
            throw Obstacle.passing(
                    "This connection has sql_log_bin off, so replicas would never get the tables.", "55000");
        }
        boolean logsStatements = format == LogFormat.STATEMENT || (format == LogFormat.MIXED && !forcesRows);
        String current = current(connection);
        if (logsStatements && !database.equals(current)) {
            throw Obstacle.ofHarm("This server logs statements (binlog_format=" + format
                    + "), so tables in the database "
                    + database
                    + " would stop a replica that filters by database. Name the application's own database as "
                    + "the schema. Or, if every replica takes the database " + database + ", have an administrator run "
                    + "\"rideout schema --apply --grant USER\".");
        }
    }

    /** A privileged user could create them there, and the replica would then differ from its primary. */
    public void refuseIfReadOnly() throws SQLException {
        if (isReadOnly(connection)) {
            throw Obstacle.passing("This server is read-only. Connect to its primary.", "25006");
        }
    }

    /** Makes the database if need be, and runs the steps, with it in use if there may be replicas. */
    public void create(Steps steps) throws SQLException {
        String before = current(connection);
        if (before.equals(database)) {
            steps.run();
            return;
        }
        // IF NOT EXISTS still demands the right to create, which a user of a ready-made database may lack.
        if (!Queries.test(
                connection,
                "SELECT COUNT(*) > 0 FROM information_schema.schemata WHERE schema_name = ? LIMIT 1",
                database)) {
            Queries.execute(connection, "CREATE DATABASE IF NOT EXISTS " + quote(database));
        }
        // Nothing could put "no database" back in use.
        if (before.isEmpty() || logFormat(connection) == LogFormat.NONE) {
            steps.run();
            return;
        }
        Queries.execute(connection, "USE " + quote(database));
        try (Restore back = () -> Queries.execute(connection, "USE " + quote(before))) {
            steps.run();
        }
    }

    private interface Restore extends AutoCloseable {
        @Override
        void close() throws SQLException;
    }
}
