package dev.rideout.outbox;

import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.H2Server;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.function.Supplier;

/** The databases that the outbox is tested on, each with one server for the whole JVM. */
enum Vendor {
    POSTGRESQL(PostgresServer::launch),
    MARIADB(MariaDbServer::launch),
    H2(H2Server::launch);

    @SuppressWarnings("ImmutableEnumChecker")
    private final Supplier<DatabaseServer> launcher;

    @SuppressWarnings("ImmutableEnumChecker")
    private DatabaseServer server;

    Vendor(Supplier<DatabaseServer> launcher) {
        this.launcher = launcher;
    }

    synchronized DatabaseServer server() {
        if (server == null) {
            server = launcher.get();
            createTable();
        } else if (!server.isRunning()) {
            server.start();
        }
        return server;
    }

    /** The commit guard stays out of a database that is empty, as no application's is. */
    private void createTable() {
        try (Connection connection = server.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE application (n INT)");
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    /** One who may create schemas, which on MariaDB are databases. */
    Account owner() {
        return this == MARIADB ? server().admin() : server().user();
    }
}
