package dev.rideout.outbox;

import static dev.rideout.outbox.Databases.commit;
import static dev.rideout.outbox.Databases.drain;
import static dev.rideout.outbox.Databases.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.testkit.Account;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Two applications share an outbox or an inbox only if one of them names its schema. */
class OwnershipTest {
    private static void add(Outbox outbox, DataSource source, String text) throws SQLException {
        commit(source, connection -> outbox.add(connection, Message.to("t").payload(text)));
    }

    private static boolean isNew(Inbox inbox, DataSource source, String id) throws SQLException {
        return commit(source, connection -> inbox.once(connection, "c", id, () -> {}));
    }

    private static void assertBothRefuse(DataSource source, String... words) {
        assertThatThrownBy(() -> Outbox.open(source)).hasMessageContainingAll(words);
        assertThatThrownBy(() -> Inbox.open(source)).hasMessageContainingAll(words);
    }

    /** The tables of format 1 as they were released, with a message, a job and an id in them. */
    private static void storeReleased(DataSource source, String vendor) throws Exception {
        run(
                source,
                Files.readString(Path.of("src/test/resources/released/outbox-" + vendor + ".sql"))
                        .split(";\n", 0));
        run(
                source,
                "INSERT INTO rideout.outbox (aggregatetype, payload) VALUES ('t', 'message')",
                "INSERT INTO rideout.outbox_job (type, payload) VALUES ('t', 'job')",
                "INSERT INTO rideout.inbox VALUES ('c', 'seen', 9000000000000)");
    }

    private static void assertOpensWhole(DataSource source) throws Exception {
        assertThat(drain(Outbox.open(source))).containsExactlyInAnyOrder("message", "job");
        assertThat(isNew(Inbox.open(source), source, "seen")).isFalse();
    }

    @ParameterizedTest
    @EnumSource(Vendor.class)
    void anotherNameIsRefusedButNotASecondInstanceNorARelayWithoutAName(Vendor vendor) throws Exception {
        try (Databases databases = new Databases(vendor)) {
            DataSource source = databases.pool(databases.used());
            Outbox shop = Outbox.builder(source).application("shop").open();
            Inbox.builder(source).application("shop").open();
            Outbox.Builder blog = Outbox.builder(source).application("blog");

            assertThatThrownBy(blog::open)
                    .hasMessageContainingAll("whose name is shop", "is blog", "rideout.outbox.schema");
            assertThatThrownBy(Inbox.builder(source).application("blog")::open)
                    .hasMessageContainingAll("whose name is shop", "rideout.inbox.schema");

            add(Outbox.builder(source).application("shop").open(), source, "second instance");
            add(blog.schema(shop.schema()).open(), source, "by choice");
            assertThat(drain(Outbox.open(source))).containsExactlyInAnyOrder("second instance", "by choice");
        }
    }

    @ParameterizedTest
    @EnumSource(Vendor.class)
    void ofApplicationsThatStartTogetherOneGetsTheTables(Vendor vendor) throws Exception {
        try (Databases databases = new Databases(vendor)) {
            DataSource source = databases.pool(databases.used());
            Outbox.open(source);

            List<CompletableFuture<String>> starts = Stream.of("a", "b", "c", "d")
                    .map(name -> CompletableFuture.supplyAsync(
                                    () -> open(source, name), work -> new Thread(work).start())
                            .exceptionally(refusal -> ((SQLException) refusal.getCause()).getSQLState()))
                    .toList();

            assertThat(starts.stream().map(CompletableFuture::join))
                    .containsExactlyInAnyOrder("open", "55000", "55000", "55000");
        }
    }

    private static String open(DataSource source, String application) {
        try {
            Outbox.builder(source).application(application).open();
            return "open";
        } catch (SQLException e) {
            throw new CompletionException(e);
        }
    }

    @Nested
    class OnPostgres {
        private final Databases databases = new Databases(Vendor.POSTGRESQL);
        private final String database = databases.empty();

        @AfterEach
        void close() {
            databases.close();
        }

        private DataSource in(String schema, Account account) throws SQLException {
            run(databases.pool(database), "CREATE SCHEMA IF NOT EXISTS " + schema);
            HikariDataSource pool = databases.pool(database, account);
            pool.addDataSourceProperty("currentSchema", schema);
            return pool;
        }

        private Account login(String options) throws SQLException {
            Account account = new Account(Databases.freshName(), "secret");
            run(databases.admin(database), "CREATE ROLE " + account.name() + " LOGIN PASSWORD 'secret' " + options);
            return account;
        }

        @Test
        void releasedTablesOpenWholeAndAnotherCurrentSchemaIsThenRefused() throws Exception {
            DataSource shop = in("shop", databases.server.user());
            DataSource blog = in("blog", databases.server.user());
            storeReleased(shop, "postgresql");

            assertOpensWhole(shop);

            assertBothRefuse(blog, "whose current schema is shop", "is blog");
            assertBothRefuse(databases.pool(database), "is public");
            add(Outbox.builder(blog).schema("blog").open(), blog, "apart");
            assertThat(drain(Outbox.open(shop))).isEmpty();
        }

        @Test
        void aRotatedLoginAndARelaysOwnLoginAreTheSameApplication() throws Exception {
            Outbox.open(in("shop", databases.server.user()));
            DataSource rotated = in("shop", login("IN ROLE app"));
            Account relay = login("");
            try (Connection admin = databases.admin(database).getConnection()) {
                OutboxSchema.grant(admin, "rideout", relay.name());
            }

            add(Outbox.open(rotated), rotated, "rotated");

            assertThat(drain(Outbox.open(databases.pool(database, relay)))).containsExactly("rotated");
        }

        @Test
        void aLoginThatMayOnlyProduceAndAReadOnlySessionOpenUnclaimedTables() throws Exception {
            storeReleased(databases.pool(database), "postgresql");
            Account producer = login("");
            run(
                    databases.admin(database),
                    "GRANT USAGE ON SCHEMA rideout TO " + producer.name(),
                    "GRANT SELECT ON rideout.outbox_format TO " + producer.name(),
                    "GRANT INSERT ON rideout.outbox TO " + producer.name());
            DataSource producing = databases.pool(database, producer);
            HikariDataSource reading = databases.pool(database);
            reading.setConnectionInitSql("SET default_transaction_read_only = on");

            add(Outbox.builder(producing).application("shop").open(), producing, "more");

            assertThat(Outbox.open(reading).status().unwanted().get(0).messages())
                    .isEqualTo(2);
        }

        @Test
        void aTableOfTheUsersInANamedSchemaIsLeftAlone() throws Exception {
            DataSource source = databases.pool(database);
            run(source, "CREATE TABLE outbox (id INT, payload TEXT)");

            assertThatThrownBy(Outbox.builder(source).schema("public")::open)
                    .hasMessageContaining("table outbox that isn't Rideout's");

            assertThat(run(source, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"))
                    .isEqualTo("1");
        }
    }

    @Nested
    class OnMariaDb {
        private final Databases databases = new Databases(Vendor.MARIADB);
        private final DataSource admin = databases.admin("app");

        @BeforeEach
        void dropTheSharedDatabase() throws SQLException {
            run(admin, "DROP DATABASE IF EXISTS rideout");
        }

        @AfterEach
        void close() throws SQLException {
            dropTheSharedDatabase();
            databases.close();
        }

        @Test
        void eachApplicationGetsTablesInItsOwnDatabaseWhateverThatIsCalled() throws Exception {
            String odd = "My-" + Databases.freshName();
            run(admin, "CREATE DATABASE `" + odd + "`", "CREATE TABLE `" + odd + "`.orders (id INT)");
            DataSource shop = databases.admin(databases.used());
            HikariDataSource blog = databases.admin("app");
            blog.setJdbcUrl(blog.getJdbcUrl().replace("/app", "/" + odd));

            for (DataSource source : List.of(shop, blog)) {
                add(Outbox.open(source), source, run(source, "SELECT DATABASE()"));
                assertThat(isNew(Inbox.open(source), source, "1")).isTrue();
            }

            assertThat(drain(Outbox.open(blog))).containsExactly(odd);
            assertThat(run(shop, "SELECT COUNT(*) FROM outbox")).isEqualTo("1");
            assertThat(run(admin, "SHOW DATABASES LIKE 'rideout'")).isEmpty();
        }

        @Test
        void releasedTablesStayWhereTheyAreAndAnotherDatabaseIsThenRefused() throws Exception {
            DataSource shop = databases.admin(databases.used());
            String blogName = databases.used();
            DataSource blog = databases.admin(blogName);
            storeReleased(shop, "mariadb");
            // A relay whose URL names only the tables' database claims nothing.
            Outbox.open(databases.admin("rideout"));

            assertOpensWhole(shop);

            assertThat(run(shop, "SHOW TABLES LIKE '%box%'")).isEmpty();
            assertThat(Outbox.open(databases.admin("rideout")).schema()).isEqualTo("rideout");
            assertBothRefuse(blog, "another application", "is " + blogName);
            Outbox.builder(blog).schema(blogName).open();
            assertThat(Outbox.open(blog).schema()).isEqualTo(blogName);
        }

        @Test
        void tablesInTheApplicationsDatabaseStayInUseWhenOthersAppearAndWhenTheyAreCopied() throws Exception {
            String name = databases.used();
            DataSource shop = databases.admin(name);
            Outbox.open(shop);
            storeReleased(admin, "mariadb");
            String copy = databases.used();
            Outbox.builder(admin).schema(copy).open();
            run(admin, "REPLACE INTO " + copy + ".outbox_format SELECT * FROM " + name + ".outbox_format");

            assertThat(Outbox.open(shop).schema()).isEqualTo(name);
            assertThat(Outbox.open(databases.admin(copy)).schema()).isEqualTo(copy);
        }

        @Test
        void theyAreNeverTheFirstTablesOfADatabase() throws Exception {
            String name = databases.empty();
            DataSource source = databases.pool(name);

            assertBothRefuse(source, "is empty", "Create the application's tables first");
            assertThat(Outbox.open(databases.admin(name)).schema()).isEqualTo("rideout");

            assertThat(run(source, "SHOW TABLES")).isEmpty();
            run(source, "CREATE TABLE orders (id INT)");
            assertThat(Outbox.open(databases.admin(name)).schema()).isEqualTo("rideout");
        }

        @Test
        void theUsersOwnOutboxOrInboxIsNeitherUsedNorGranted() throws Exception {
            DataSource withOutbox = databases.pool(databases.empty());
            run(withOutbox, "CREATE TABLE outbox (id INT, payload BLOB)");
            String name = databases.empty();
            DataSource withInbox = databases.pool(name);
            run(withInbox, "CREATE TABLE inbox (id INT)", "CREATE TABLE outbox_mail (id INT)");

            assertThatThrownBy(() -> Outbox.open(withOutbox)).hasMessageContaining("table outbox that isn't Rideout's");
            assertThatThrownBy(() -> Inbox.open(withInbox)).hasMessageContaining("table inbox that isn't Rideout's");
            assertThat(run(withOutbox, "SHOW TABLES LIKE 'outbox_%'")).isEmpty();

            assertThat(isNew(Inbox.open(withOutbox), withOutbox, "1")).isTrue();
            assertThat(Outbox.open(withInbox).schema()).isEqualTo(name);
            Account relay = new Account(Databases.freshName(), "secret");
            run(admin, "CREATE USER " + relay.name() + " IDENTIFIED BY 'secret'");
            try (Connection connection = admin.getConnection()) {
                OutboxSchema.grant(connection, name, relay.name());
            }
            DataSource relaying = databases.pool(name, relay);
            assertThat(run(relaying, "SHOW TABLES LIKE 'inbox'") + run(relaying, "SHOW TABLES LIKE '%mail'"))
                    .isEmpty();
            assertThat(drain(Outbox.open(relaying))).isEmpty();
        }

        @Test
        void tablesThatATestSuiteHasEmptiedAreStillOurs() throws Exception {
            DataSource source = databases.pool(databases.used());
            Outbox.open(source);
            run(source, "TRUNCATE outbox_format", "TRUNCATE outbox_router");

            Outbox outbox = Outbox.open(source);

            add(outbox, source, "again");
            assertThat(drain(outbox)).containsExactly("again");
        }
    }
}
