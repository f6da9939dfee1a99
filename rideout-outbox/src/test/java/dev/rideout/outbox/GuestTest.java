package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.jdbc.Database;
import dev.rideout.jdbc.install.PostgresInstaller;
import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.Replication;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** The outbox and the inbox install themselves only where the commit guard would. */
class GuestTest {
    private static final String TABLES = "SELECT count(*) FROM information_schema.tables WHERE table_name LIKE '%box%'";

    private static Database open(DatabaseServer server, String database, Account account) throws SQLException {
        return Database.builder(server.url(server.port(), database))
                .user(account.name())
                .password(account.password())
                .poolSize(2)
                .open();
    }

    private static String run(DatabaseServer server, String database, String... statements) throws SQLException {
        try (Connection admin = server.connect(database, server.admin());
                Statement statement = admin.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
            ResultSet rows = statement.getResultSet();
            return rows != null && rows.next() ? rows.getString(1) : "";
        }
    }

    private static void assertBothRefuse(Database database, String reason) {
        assertThatThrownBy(() -> Outbox.open(database.dataSource())).hasMessageContainingAll(reason, "rideout schema");
        assertThatThrownBy(() -> Inbox.open(database.dataSource())).hasMessageContainingAll(reason, "rideout schema");
    }

    @Test
    void aPublicationOfAllTablesKeepsThemOutUntilAnAdministratorInstallsThem() throws SQLException {
        DatabaseServer server = Vendor.POSTGRESQL.server();
        server.createDatabase("published");
        run(server, "published", "CREATE PUBLICATION feed FOR ALL TABLES");
        try (Database database = open(server, "published", server.user());
                Connection admin = server.connect("published", server.admin())) {
            assertBothRefuse(database, "The publication feed");
            assertThat(run(server, "published", TABLES)).isEqualTo("0");

            OutboxSchema.install(admin, "rideout");

            assertThat(Outbox.open(database.dataSource()).status().destinations())
                    .isEmpty();
        }
    }

    @Test
    void aRoleThatOwnsNothingIsRefusedAndAShortLivedOneLeavesThemToTheOwner() throws SQLException {
        DatabaseServer server = Vendor.POSTGRESQL.server();
        server.createDatabase("visited");
        Account visitor = new Account("visitor", "secret");
        run(
                server,
                "visited",
                "CREATE ROLE visitor LOGIN PASSWORD 'secret'",
                "GRANT CREATE ON DATABASE visited TO PUBLIC");
        try (Database database = open(server, "visited", visitor)) {
            assertBothRefuse(database, "owns neither the database nor");

            run(server, "visited", "GRANT app TO visitor");
            Inbox.open(database.dataSource());
            Outbox.open(database.dataSource());
        }

        run(server, "visited", "DROP ROLE visitor");
        assertThat(run(
                        server,
                        "visited",
                        "SELECT string_agg(DISTINCT tableowner, ',') FROM pg_tables WHERE schemaname = 'rideout'"))
                .isEqualTo("app");
    }

    @Test
    void anInstanceOutwaitsAnotherThatIsSlowToInstall() throws Exception {
        DatabaseServer server = Vendor.POSTGRESQL.server();
        server.createDatabase("crowded");
        String waiter = "SELECT max(virtualtransaction) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
        try (Database database = open(server, "crowded", server.user());
                Connection slow = server.connect("crowded", server.user())) {
            FutureTask<Outbox> opening = new FutureTask<>(() -> Outbox.open(database.dataSource()));
            Set<String> waits = new HashSet<>();

            new PostgresInstaller(slow, "rideout", "(outbox|inbox)(_[a-z_]+)?").exclusively(() -> {
                new Thread(opening).start();
                OutboxFixture.eventually(() -> {
                    Optional.ofNullable(run(server, "crowded", waiter)).ifPresent(waits::add);
                    return waits.size() > 1 || opening.isDone();
                });
            });

            assertThat(opening.get().status().destinations()).isEmpty();
            assertThat(waits).hasSize(2);
        }
    }

    @Test
    void anotherDatabaseIsUsedOnlyWhereAFilteredReplicaCannotTripOverIt() throws SQLException {
        try (MariaDbServer server = MariaDbServer.launch(Map.of("log_bin", "binlog", "binlog_format", "MIXED"));
                MariaDbServer replica = server.launchReplica(Replication.ASYNCHRONOUS)) {
            run(replica, "app", "STOP SLAVE", "SET GLOBAL replicate_do_db = 'app'", "START SLAVE");
            try (Database database = open(server, "app", server.admin())) {
                assertThatThrownBy(() -> Outbox.builder(database.dataSource())
                                .schema("apart")
                                .open())
                        .hasMessageContaining("would stop a replica");
            }

            run(server, "app", "SET GLOBAL binlog_format = 'ROW'");
            try (Database database = open(server, "app", server.admin())) {
                Outbox outbox =
                        Outbox.builder(database.dataSource()).schema("apart").open();
                database.transaction(
                        connection -> outbox.add(connection, Message.to("t").payload("x")));
            }

            run(server, "app", "CREATE TABLE afterwards (n INT)");
            replica.catchUpWith(server);
            assertThat(run(replica, "app", "SELECT count(*) FROM afterwards")).isEqualTo("0");
        }
    }
}
