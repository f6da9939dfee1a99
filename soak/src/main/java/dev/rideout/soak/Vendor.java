package dev.rideout.soak;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Locale;
import java.util.Map;

/** What differs between the databases. */
enum Vendor {
    POSTGRESQL(
            "BIGINT GENERATED ALWAYS AS IDENTITY",
            "rideout.commit_guard",
            "SELECT pid FROM pg_stat_activity WHERE datname = ? AND usename = ? ORDER BY pid",
            "SELECT pg_terminate_backend(%d)"),
    MARIADB(
            "BIGINT AUTO_INCREMENT",
            "rideout_commit_guard",
            "SELECT id FROM information_schema.processlist WHERE db = ? AND user = ? ORDER BY id",
            "KILL CONNECTION %d");

    final String generatedKey;
    final String guardTable;
    /** Lists the backends of a database and a user. */
    final String backends;

    private final String endBackend;

    Vendor(String generatedKey, String guardTable, String backends, String endBackend) {
        this.generatedKey = generatedKey;
        this.guardTable = guardTable;
        this.backends = backends;
        this.endBackend = endBackend;
    }

    DatabaseServer launch() {
        return switch (this) {
            case POSTGRESQL -> PostgresServer.launch(Map.of("max_connections", "400", "deadlock_timeout", "100ms"));
            case MARIADB -> MariaDbServer.launch(Map.of("max_connections", "400"));
        };
    }

    /** A schema of MariaDB's is a database, and no two lanes may share one. */
    String outboxSchema(String database) {
        return this == MARIADB ? database : "rideout";
    }

    /** Returns false if the backend had gone already, which MariaDB says with an error instead. */
    boolean end(Connection admin, long backend) throws SQLException {
        try (Statement statement = admin.createStatement()) {
            return !statement.execute(endBackend.formatted(backend))
                    || (statement.getResultSet().next()
                            && statement.getResultSet().getBoolean(1));
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
