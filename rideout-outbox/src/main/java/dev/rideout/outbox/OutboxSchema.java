package dev.rideout.outbox;

import dev.rideout.outbox.job.JobTable;
import dev.rideout.outbox.store.Dialect;
import dev.rideout.outbox.store.Grants;
import dev.rideout.outbox.store.InboxTable;
import dev.rideout.outbox.store.Installation;
import dev.rideout.outbox.store.Location;
import dev.rideout.outbox.store.MessageTables;
import dev.rideout.outbox.store.Schema;
import dev.rideout.outbox.store.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The outbox's tables, for an administrator. {@link Outbox#open} installs them by itself where it may.
 *
 * <pre>{@code
 * String schema = OutboxSchema.locate(adminConnection);
 * OutboxSchema.install(adminConnection, schema);
 * OutboxSchema.grant(adminConnection, schema, "app");
 * }</pre>
 */
public final class OutboxSchema {
    static final Installation ALL = new Installation(List.of(MessageTables.FORMAT, JobTable.FORMAT, InboxTable.FORMAT));

    private OutboxSchema() {}

    /**
     * The SQL that installs the tables. It can be run again.
     *
     * @param vendor {@code postgresql}, {@code mariadb}, {@code mysql} or {@code h2}
     */
    public static String script(String vendor, String schema) throws SQLException {
        Schema where = new Schema(Dialect.named(vendor), schema);
        return ALL.formats().stream()
                .flatMap(format -> format.script(where).stream())
                .distinct()
                .collect(Collectors.joining(";\n\n", "", ";\n"));
    }

    /**
     * The schema in which the application of this connection's database has its tables, or will get them, if it names
     * none. It changes nothing.
     *
     * @throws SQLException with SQLState 55000 if the only tables in sight belong to another database's application
     */
    public static String locate(Connection connection) throws SQLException {
        return Location.findForAll(on(connection, Schema.DEFAULT), ALL).schema();
    }

    /** Installs or migrates the tables, on a connection in autocommit. Returns false if they were up to date. */
    public static boolean install(Connection connection, String schema) throws SQLException {
        return ALL.asAdministrator(on(connection, schema));
    }

    /** Whether the tables are there, in any version, and this user may see them. */
    public static boolean exists(Connection connection, String schema) throws SQLException {
        return MessageTables.FORMAT.version(on(connection, schema)) > 0;
    }

    /**
     * Lets a user produce, relay and administer.
     *
     * @param user as the database spells it. On MariaDB and MySQL it may end in {@code @host}
     */
    public static void grant(Connection connection, String schema, String user) throws SQLException {
        Grants.give(on(connection, schema), ALL, user);
    }

    private static Sql on(Connection connection, String schema) throws SQLException {
        if (!connection.getAutoCommit()) {
            throw new IllegalArgumentException("The tables are installed step by step, on a connection in autocommit.");
        }
        return new Sql(connection, new Schema(Dialect.of(connection), schema));
    }
}
