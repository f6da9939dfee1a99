package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Obstacle;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.install.MysqlInstaller;
import dev.rideout.jdbc.install.MysqlInstaller.LogFormat;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** Chooses the database for a new guard, and creates its tables there. */
final class GuardSetup {
    private static final long LOCK_WAIT_SECONDS = 1;

    private final Client client;
    private final Connection connection;
    private final String named;

    /** @param named the setting {@code guard-schema}, whose default stands for the URL's database */
    GuardSetup(Client client, Connection connection, String named) {
        this.client = client;
        this.connection = connection;
        this.named = named;
    }

    /** Returns the database in which the guard can be installed unasked, or throws an {@link Obstacle}. */
    String placeForGuest() throws SQLException {
        String own = MysqlInstaller.current(connection);
        String place = isNamed() && (own.isEmpty() || mayCreateIn(named)) ? named : own;
        if (place.isEmpty()) {
            throw Obstacle.ofHarm("The URL names no database. Name one there, or in rideout.guard-schema.");
        }
        new MysqlInstaller(connection, place).check(true);
        if (!mayCreateIn(place)) {
            throw Obstacle.ofRights(
                    "This login may not create tables in the database " + place + ". " + Obstacle.ASK_ADMINISTRATOR);
        }
        if (place.equals(own) && isEmpty()) {
            throw neverFirst();
        }
        return place;
    }

    /** An administrator may install the guard ahead of the application's tables, where no replica could mind. */
    String placeForAdministrator() throws SQLException {
        String own = MysqlInstaller.current(connection);
        new MysqlInstaller(connection, own).refuseIfReadOnly();
        if (own.isEmpty() || (isNamed() && !named.equals(own) && mayCreateIn(named))) {
            return named;
        }
        if (!isEmpty()) {
            return own;
        }
        if (named.equals(own) || !mayCreateIn(named) || MysqlInstaller.logFormat(connection) != LogFormat.NONE) {
            throw neverFirst();
        }
        return named;
    }

    private boolean isNamed() {
        return !named.equals(Guard.DEFAULT_SCHEMA);
    }

    private static Obstacle neverFirst() {
        return Obstacle.passing(
                "The commit guard is never the first table of a database, which would mislead migration tools. Create the "
                        + "application's tables first, or name another database in rideout.guard-schema.",
                "55000");
    }

    /** A migration tool takes a database with any table in it for one that is already in use. */
    private boolean isEmpty() throws SQLException {
        return !Queries.test(
                connection,
                "SELECT EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE()"
                        + " AND LOWER(table_name) NOT LIKE 'rideout!_%' ESCAPE '!') LIMIT 1");
    }

    /** The server checks the rights for a statement as it prepares it, roles and all, and creates nothing. */
    private boolean mayCreateIn(String database) throws SQLException {
        String sql = "CREATE TABLE IF NOT EXISTS " + new GuardTables(database, false).markers() + " (n INT)";
        boolean escapes = (client.status(connection) & Client.NO_BACKSLASH_ESCAPES) == 0;
        String literal = (escapes ? sql.replace("\\", "\\\\") : sql).replace("'", "''");
        try {
            client.send(connection, "PREPARE rideout_rights FROM '" + literal + "'");
            client.send(connection, "DEALLOCATE PREPARE rideout_rights");
            return true;
        } catch (SQLException e) {
            if (connection.isClosed()) {
                throw e;
            }
            return e.getErrorCode() != Errors.DATABASE_DENIED && e.getErrorCode() != Errors.TABLE_DENIED;
        }
    }

    /** A backup blocks DDL and lets writes through, so the write that waits for this mustn't wait for the backup. */
    void createAsGuest() throws SQLException {
        String place = placeForGuest();
        long usual = Queries.one(connection, "SELECT @@lock_wait_timeout LIMIT 1", row -> row.getLong(1));
        client.send(connection, "SET lock_wait_timeout = " + Math.min(usual, LOCK_WAIT_SECONDS));
        try {
            create(place);
        } finally {
            if (!connection.isClosed()) {
                client.send(connection, "SET lock_wait_timeout = " + usual);
            }
        }
    }

    void create(String database) throws SQLException {
        GuardTables tables = new GuardTables(database, MysqlInstaller.logFormat(connection) == LogFormat.MIXED);
        new MysqlInstaller(connection, database).create(() -> {
            // If the markers alone were dropped, the old installation would vouch for their absence.
            if (Queries.list(
                            connection,
                            "SELECT table_name FROM information_schema.tables WHERE table_schema = ? AND table_name IN (?, ?)"
                                    + " LIMIT 2",
                            row -> row.getString(1),
                            database,
                            GuardTables.MARKERS,
                            GuardTables.FORMAT)
                    .equals(List.of(GuardTables.FORMAT))) {
                client.send(connection, tables.update("complete_since_ms = CEIL(@@timestamp * 1000)"));
            }
            // A replica that renames the database does so only for the one in use, and not for one that a statement
            // names.
            boolean inUse = database.equals(MysqlInstaller.current(connection));
            for (String sql : GuardTables.create(inUse ? "" : tables.quoted() + ".")) {
                client.send(connection, sql);
            }
            client.send(connection, tables.firstRow(""));
        });
    }
}
