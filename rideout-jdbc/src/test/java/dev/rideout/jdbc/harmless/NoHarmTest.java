package dev.rideout.jdbc.harmless;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.Event;
import dev.rideout.jdbc.CommitGuard;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.Replication;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Runs one application with the vendor's driver and with Rideout, with no fault. What it sees must be the same, the catalog
 * may gain nothing but the guard, and replicas must keep up.
 */
class NoHarmTest {
    private static final String POSTGRES_CATALOG = """
            SELECT nspname || '.' || name || ' ' || facts FROM (
                SELECT oid, '' AS name, concat(nspowner::regrole, nspacl) AS facts FROM pg_namespace
                UNION ALL SELECT relnamespace, relname, concat(relkind, relowner::regrole, relacl, relhastriggers) FROM pg_class
                UNION ALL SELECT pronamespace, proname, concat(proowner::regrole, proacl) FROM pg_proc
            ) part JOIN pg_namespace n ON n.oid = part.oid
            WHERE nspname !~ '^(pg_|information_schema)' ORDER BY 1""";

    private static final String MARIADB_CATALOG = """
            SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()
            UNION ALL SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()
            UNION ALL SELECT schema_name FROM information_schema.schemata ORDER BY 1""";

    private static final String DATA =
            "SELECT item.*, sale.id FROM item LEFT JOIN sale ON item = item.id ORDER BY 1, 5";

    private final List<AutoCloseable> resources = new ArrayList<>();
    private final List<Event.Alert> alerts = new CopyOnWriteArrayList<>();

    private record Run(List<String> seen, List<String> catalogAfterReads, List<String> catalog, List<String> data) {}

    @AfterEach
    void closeAll() throws Exception {
        for (int i = resources.size() - 1; i >= 0; i--) {
            resources.get(i).close();
        }
    }

    private <T extends AutoCloseable> T closeLater(T resource) {
        resources.add(resource);
        return resource;
    }

    private Connection admin(DatabaseServer server, String database) throws SQLException {
        return closeLater(server.connect(database, server.admin()));
    }

    private static List<String> rows(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            return Shop.rows(statement.executeQuery(sql));
        }
    }

    private static void create(DatabaseServer server, String... databases) throws SQLException {
        for (String database : databases) {
            server.createDatabase(database);
            try (Connection owner = server.connect(database, server.user())) {
                for (String sql : Shop.schema(server instanceof PostgresServer)) {
                    Shop.run(owner, sql);
                }
            }
        }
    }

    private Connection rideout(DatabaseServer server, String database) throws SQLException {
        return closeLater(DriverManager.getConnection(
                server.url(server.port(), database).replace("jdbc:", "jdbc:rideout:"),
                server.user().name(),
                server.user().password()));
    }

    private Run run(DatabaseServer server, String database, boolean withRideout) throws SQLException {
        String url = server.url(server.port(), database);
        if (withRideout) {
            url = url.replace("jdbc:", "jdbc:rideout:");
            rideout(server, database).unwrap(RideoutConnection.class).addListener(event -> {
                if (event instanceof Event.Alert alert) {
                    alerts.add(alert);
                }
            });
        }
        String catalog = server instanceof PostgresServer ? POSTGRES_CATALOG : MARIADB_CATALOG;
        Connection admin = admin(server, database);
        try (Shop shop = new Shop(url, server.user())) {
            shop.browse();
            List<String> afterReads = rows(admin, catalog);
            shop.trade();
            shop.browse();
            return new Run(shop.seen(), afterReads, rows(admin, catalog), rows(admin, DATA));
        }
    }

    /** Returns the run with Rideout, whose catalog holds only what that has added. */
    private Run compare(DatabaseServer server) throws SQLException {
        Run plain = run(server, "plain", false);
        Run guarded = run(server, "shop", true);
        assertThat(plain.data()).hasSize(5);
        assertThat(plain.seen()).filteredOn(line -> line.startsWith("error ")).hasSize(6);
        assertThat(guarded.seen()).isEqualTo(plain.seen());
        assertThat(guarded.data()).isEqualTo(plain.data());
        assertThat(guarded.catalogAfterReads()).isEqualTo(plain.catalogAfterReads());
        assertThat(guarded.catalog()).containsAll(plain.catalog());
        guarded.catalog().removeAll(plain.catalog());
        return guarded;
    }

    private static void awaitRows(Connection copy, String sql, List<String> expected) {
        await().atMost(Duration.ofSeconds(60))
                .pollInterval(Duration.ofMillis(20))
                .untilAsserted(() -> assertThat(rows(copy, sql)).isEqualTo(expected));
    }

    private Connection subscribe(PostgresServer server, String tables) throws SQLException {
        create(server, "plain", "shop", "copy");
        Connection source = admin(server, "shop");
        Shop.run(source, "CREATE PUBLICATION feed FOR " + tables);
        Shop.run(source, "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')");
        Connection copy = admin(server, "copy");
        Shop.run(copy, """
                CREATE SUBSCRIPTION feed CONNECTION 'host=%s port=%d dbname=shop user=%s password=%s' PUBLICATION feed
                WITH (create_slot = false, copy_data = false)""".formatted(
                        DatabaseServer.HOST,
                        server.port(),
                        server.admin().name(),
                        server.admin().password()));
        return copy;
    }

    private PostgresServer postgres() {
        return closeLater(
                PostgresServer.launch(Map.of("wal_level", "logical", "wal_retrieve_retry_interval", "100ms")));
    }

    @Test
    void besideASubscriberToSomeTablesPostgresGainsOnlyTheGuardsSchema() throws SQLException {
        PostgresServer server = postgres();
        Connection copy = subscribe(server, "TABLE item, sale");

        Run guarded = compare(server);

        assertThat(guarded.catalog()).isNotEmpty().allMatch(object -> object.startsWith("rideout."));
        awaitRows(copy, DATA, guarded.data());
        assertThat(alerts).isEmpty();
    }

    @Test
    void besideASubscriberToAllTablesPostgresGainsNothingUntilTheAlertsStepsAreTaken() throws SQLException {
        PostgresServer server = postgres();
        Connection copy = subscribe(server, "ALL TABLES");

        Run guarded = compare(server);

        assertThat(guarded.catalog()).isEmpty();
        awaitRows(copy, DATA, guarded.data());
        await().until(() -> !alerts.isEmpty());
        assertThat(alerts)
                .singleElement()
                .satisfies(alert -> assertThat(alert.message())
                        .contains("The publication feed", "on each subscriber", "copy_data = false"));

        Connection source = admin(server, "shop");
        CommitGuard.install(copy);
        CommitGuard.install(source);
        Shop.run(copy, "ALTER SUBSCRIPTION feed REFRESH PUBLICATION WITH (copy_data = false)");
        Shop.run(rideout(server, "shop"), "UPDATE item SET stock = 7");
        Shop.run(source, "SELECT rideout.sweep(); UPDATE item SET stock = 8 WHERE id = 1");

        awaitRows(copy, DATA, rows(source, DATA));
        assertThat(rows(copy, "SELECT count(*) FROM rideout.commit_guard")).containsExactly("1");
    }

    @ParameterizedTest
    @CsvSource({"MIXED,replicate_do_db = 'shop'", "ROW,replicate_do_db = 'shop'", "MIXED,replicate_do_db = 'plain'"})
    void besideAFilteredReplicaMariaDbGainsOnlyTwoTables(String format, String filter) throws SQLException {
        MariaDbServer server = closeLater(MariaDbServer.launch(
                Map.of("log_bin", "binlog", "binlog_format", format, "log_bin_trust_function_creators", "ON")));
        create(server, "plain", "shop");
        Shop.run(admin(server, "shop"), "GRANT ALL ON rideout.* TO app");
        MariaDbServer replica = closeLater(server.launchReplica(Replication.ASYNCHRONOUS));
        String taken = filter.contains("shop") ? "shop" : "plain";
        Connection copy = admin(replica, taken);
        for (String sql : List.of("STOP SLAVE", "SET GLOBAL " + filter, "START SLAVE")) {
            Shop.run(copy, sql);
        }

        Run guarded = compare(server);
        // The marker of this write is for one database, while the other is in use.
        Connection moved = rideout(server, "shop");
        moved.setCatalog("plain");
        Shop.run(moved, "UPDATE item SET stock = 7");
        Connection source = admin(server, taken);
        Shop.run(source, "UPDATE item SET stock = 8 WHERE id = 1");

        assertThat(guarded.catalog()).containsExactly("rideout_commit_guard", "rideout_guard_format");
        awaitRows(copy, DATA, rows(source, DATA));
        assertThat(alerts).isEmpty();
    }
}
