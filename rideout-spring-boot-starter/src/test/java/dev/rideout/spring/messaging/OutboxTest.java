package dev.rideout.spring.messaging;

import static dev.rideout.spring.messaging.Apps.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.outbox.DeadLetter;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Message;
import dev.rideout.spring.Inbox;
import dev.rideout.spring.JobHandler;
import dev.rideout.spring.Outbox;
import dev.rideout.spring.OutboxHandler;
import dev.rideout.testkit.PostgresServer;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import jakarta.persistence.PostPersist;
import jakarta.persistence.Table;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

@ExtendWith(OutputCaptureExtension.class)
class OutboxTest {
    private static PostgresServer server;
    private static ConfigurableApplicationContext context;
    private static Outbox outbox;
    private static Inbox inbox;
    private static JdbcTemplate jdbc;
    private static EntityManager entities;
    private static TransactionTemplate jpa;
    private static TransactionTemplate plain;

    record OrderPlaced(long orderId) {}

    record OrderCancelled(long orderId) {}

    @Entity(name = "Account")
    @Table(name = "account")
    static class Account {
        @Id
        long id;

        @Column(unique = true)
        long balance;

        transient Runnable afterInsert = () -> {};

        Account() {}

        Account(long id, long balance) {
            this.id = id;
            this.balance = balance;
        }

        @PostPersist
        void inserted() {
            afterInsert.run();
        }
    }

    static class Orders {
        private final JdbcTemplate jdbc;
        private final Outbox outbox;

        Orders(JdbcTemplate jdbc, Outbox outbox) {
            this.jdbc = jdbc;
            this.outbox = outbox;
        }

        // docs:begin spring-outbox
        @Transactional
        public void place(long id, String customer) {
            jdbc.update("INSERT INTO orders VALUES (?, ?)", id, customer);
            outbox.add("orders", customer, new OrderPlaced(id));
            outbox.enqueue("remind", new OrderPlaced(id));
        }
        // docs:end
    }

    static class Mail {
        private final JdbcTemplate jdbc;
        private final Inbox inbox;

        Mail(JdbcTemplate jdbc, Inbox inbox) {
            this.jdbc = jdbc;
            this.inbox = inbox;
        }

        // docs:begin spring-handlers
        @OutboxHandler(name = "mail", topics = "orders", types = "OrderPlaced")
        @Transactional
        public void confirm(OrderPlaced event, Delivery delivery) {
            inbox.once("mail", delivery.id(), () -> send("confirmation", event.orderId()));
        }

        @JobHandler("remind")
        public void remind(OrderPlaced event) {
            send("reminder", event.orderId());
        }
        // docs:end

        @JobHandler("flaky")
        @Transactional
        public void flaky(List<OrderPlaced> events, Delivery delivery) {
            send("attempt " + delivery.attempt(), events.get(0).orderId());
            if (delivery.attempt() == 1) {
                throw new IllegalStateException("Not yet");
            }
        }

        @JobHandler("careless")
        @Transactional
        public void careless(OrderPlaced event, Delivery delivery) {
            send("attempt " + delivery.attempt(), event.orderId());
            if (delivery.attempt() == 1) {
                assertThatThrownBy(() -> jdbc.execute("SELECT 1 / 0")).hasMessageContaining("division by zero");
            }
        }

        private void send(String kind, long order) {
            jdbc.update("INSERT INTO mail (kind, order_id) VALUES (?, ?)", kind, order);
        }
    }

    static class Raw {
        final List<Delivery> seen = new CopyOnWriteArrayList<>();

        @OutboxHandler(name = "raw", topics = "${raw.topic}")
        void on(Delivery delivery) {
            seen.add(delivery);
        }
    }

    @EnableAutoConfiguration
    static class App {}

    @BeforeAll
    static void start() {
        server = PostgresServer.launch(Map.of("wal_level", "logical"));
        context = Apps.start(
                List.of(App.class, Orders.class, Mail.class, Raw.class),
                Apps.on(server, PostgresServer.DATABASE),
                "raw.topic=raw",
                "spring.jpa.hibernate.ddl-auto=update",
                "spring.jackson.property-naming-strategy=SNAKE_CASE",
                "rideout.jobs.flaky.policy.initialDelay=10ms",
                "rideout.jobs.careless.policy.initialDelay=10ms");
        outbox = context.getBean(Outbox.class);
        inbox = context.getBean(Inbox.class);
        jdbc = context.getBean(JdbcTemplate.class);
        entities = org.springframework.orm.jpa.SharedEntityManagerCreator.createSharedEntityManager(
                context.getBean(EntityManagerFactory.class));
        jpa = new TransactionTemplate(context.getBean(JpaTransactionManager.class));
        var manager = new DataSourceTransactionManager(context.getBean(DataSource.class));
        context.getAutowireCapableBeanFactory().initializeBean(manager, "plain");
        plain = new TransactionTemplate(manager);
        jdbc.execute("CREATE TABLE orders (id bigint PRIMARY KEY, customer text)");
        jdbc.execute("CREATE TABLE mail (seq serial, kind text, order_id bigint)");
    }

    @AfterAll
    static void stop() {
        try (PostgresServer unused = server) {
            context.close();
        }
    }

    private static List<String> mail(long order) {
        return jdbc.queryForList("SELECT kind FROM mail WHERE order_id = ?", String.class, order);
    }

    private static List<Delivery> raw(String key) {
        return context.getBean(Raw.class).seen.stream()
                .filter(it -> key.equals(it.key()))
                .toList();
    }

    /** What was committed for a key, which has all arrived once a later message has. */
    private static List<String> committed(String key) {
        plain.executeWithoutResult(status -> outbox.add("raw", key, "end"));
        await(() -> raw(key).stream().anyMatch(it -> it.text().equals("end")));
        return raw(key).stream()
                .map(Delivery::text)
                .filter(text -> !text.equals("end"))
                .toList();
    }

    @Test
    void payloadsAreWrittenByTheApplicationsMapperOrPassAsTheyAre() {
        String id = jpa.execute(status -> outbox.add("raw", "forms", new OrderPlaced(7)));
        jpa.executeWithoutResult(status -> {
            outbox.add("raw", "forms", "größe \"1\"");
            outbox.add("raw", "forms", new byte[] {'a', 0});
        });

        assertThat(committed("forms")).containsExactly("{\"order_id\":7}", "größe \"1\"", "a\0");
        assertThat(raw("forms").get(0).id()).isEqualTo(id);
        assertThat(raw("forms")).extracting(Delivery::type).startsWith("OrderPlaced", null, null);
    }

    @Test
    void aMessageSharesTheFateOfItsTransaction() {
        for (TransactionTemplate transaction : List.of(jpa, plain)) {
            transaction.executeWithoutResult(status -> outbox.add("raw", "fate", "kept"));
            transaction.executeWithoutResult(status -> {
                outbox.add("raw", "fate", "undone");
                status.setRollbackOnly();
            });
        }
        assertThat(committed("fate")).containsExactly("kept", "kept");
    }

    @Test
    void onlyAWritingTransactionOnTheSameDataSourceWillDo() {
        TransactionTemplate readOnly = new TransactionTemplate(context.getBean(JpaTransactionManager.class));
        readOnly.setReadOnly(true);
        TransactionTemplate other =
                new TransactionTemplate(new DataSourceTransactionManager(new DriverManagerDataSource(
                        server.url(), server.user().name(), server.user().password())));

        for (Runnable use : List.<Runnable>of(
                () -> outbox.add("raw", "refused", "x"),
                () -> inbox.once("test", "refused", () -> outbox.add("raw", "refused", "x")))) {
            assertThatThrownBy(use::run)
                    .isInstanceOf(IllegalTransactionStateException.class)
                    .hasMessageContaining("there is none");
            assertThatThrownBy(() -> readOnly.executeWithoutResult(status -> use.run()))
                    .hasMessageContaining("is read-only");
            assertThatThrownBy(() -> other.executeWithoutResult(status -> use.run()))
                    .hasMessageContaining("isn't on its DataSource");
            assertThatThrownBy(() -> other.executeWithoutResult(status -> {
                        // This binds a connection of the outbox's data source to the other one's transaction.
                        jdbc.execute("SELECT 1");
                        use.run();
                    }))
                    .hasMessageContaining("isn't on its DataSource");
        }
        assertThat(committed("refused")).isEmpty();
    }

    @Test
    void aTransactionThatHasCommittedIsRefused() {
        List<String> refusals = new ArrayList<>();
        Runnable late = () -> refusals.add(org.assertj.core.api.Assertions.catchThrowableOfType(
                        IllegalTransactionStateException.class, () -> outbox.add("raw", "late", "x"))
                .getMessage());
        for (TransactionTemplate transaction : List.of(jpa, plain)) {
            transaction.executeWithoutResult(status ->
                    TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                        @Override
                        public void afterCommit() {
                            late.run();
                            transaction.executeWithoutResult(joined -> late.run());
                            TransactionTemplate fresh = new TransactionTemplate(
                                    Objects.requireNonNull(transaction.getTransactionManager()));
                            fresh.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
                            fresh.executeWithoutResult(inner -> outbox.add("raw", "late", "fresh"));
                        }

                        @Override
                        public void afterCompletion(int outcome) {
                            late.run();
                            transaction.executeWithoutResult(joined -> late.run());
                        }
                    }));
        }
        assertThat(refusals).hasSize(8);
        assertThat(committed("late")).containsExactly("fresh", "fresh");
    }

    @Test
    void aTransactionThatHasCommittedIsRefusedInsideOneOnAnotherDataSource() {
        var manager = new DataSourceTransactionManager(new DriverManagerDataSource(
                server.url(), server.user().name(), server.user().password()));
        context.getAutowireCapableBeanFactory().initializeBean(manager, "other");
        var other = new TransactionTemplate(manager);

        assertThatThrownBy(() -> plain.executeWithoutResult(status ->
                        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                            @Override
                            public void afterCommit() {
                                other.executeWithoutResult(inner -> outbox.add("raw", "second", "x"));
                            }
                        })))
                .hasMessageContaining("has ended");
        assertThat(committed("second")).isEmpty();
    }

    @Test
    void anAddThatFailsJustBeforeTheCommitUndoesTheTransactionEvenIfItIsCaught() {
        for (TransactionTemplate transaction : List.of(jpa, plain)) {
            assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                        jdbc.update("INSERT INTO mail (kind, order_id) VALUES ('unannounced', 12)");
                        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                            @Override
                            public void beforeCommit(boolean readOnly) {
                                assertThatThrownBy(() -> outbox.add("raw", "large", new byte[2_000_000]))
                                        .isInstanceOf(IllegalArgumentException.class);
                            }
                        });
                    }))
                    .hasMessageContaining("rolled back");
            assertThat(mail(12)).isEmpty();
        }
    }

    @Test
    void aChangedEntitysRowIsLockedBeforeItsMessageIsAdded() throws Exception {
        jpa.executeWithoutResult(status -> entities.persist(new Account(1, 100)));
        try (Connection rival = server.connect();
                var statement = rival.createStatement()) {
            jpa.executeWithoutResult(status -> {
                entities.find(Account.class, 1L).balance = 101;
                outbox.add("raw", "locked", "x");
                assertThatThrownBy(() -> statement.execute("SELECT 1 FROM account WHERE id = 1 FOR UPDATE NOWAIT"))
                        .isInstanceOfSatisfying(
                                SQLException.class,
                                e -> assertThat(e.getSQLState()).isEqualTo("55P03"));
            });
        }
    }

    @Test
    void anEntitysCallbackCanAddDuringAFlush() {
        Account account = new Account(2, 200);
        account.afterInsert = () -> outbox.add("raw", "callback", "inserted");
        jpa.executeWithoutResult(status -> entities.persist(account));

        assertThat(committed("callback")).containsExactly("inserted");
    }

    @Test
    void workThatFailsAtFlushRecordsNoIdEvenIfTheCallerGoesOn() {
        jpa.executeWithoutResult(status -> entities.persist(new Account(3, 300)));

        assertThatThrownBy(() -> jpa.executeWithoutResult(status -> assertThatThrownBy(
                                () -> inbox.once("test", "flush", () -> entities.persist(new Account(4, 300))))
                        .isInstanceOf(DataIntegrityViolationException.class)))
                .isInstanceOf(UnexpectedRollbackException.class);

        assertThat(jpa.<Boolean>execute(
                        status -> inbox.once("test", "flush", () -> entities.persist(new Account(4, 400)))))
                .isTrue();
        assertThat(plain.<Boolean>execute(status -> inbox.once("test", "flush", () -> {})))
                .isFalse();
    }

    @Test
    void halfDoneWorkIsNotCommittedFromThePersistenceContext() {
        assertThatThrownBy(() ->
                        jpa.executeWithoutResult(status -> assertThatThrownBy(() -> inbox.once("test", "half", () -> {
                                    entities.persist(new Account(5, 500));
                                    throw new ArithmeticException();
                                }))
                                .isInstanceOf(ArithmeticException.class)))
                .isInstanceOf(UnexpectedRollbackException.class);

        assertThat(jdbc.queryForList("SELECT 1 FROM account WHERE id = 5")).isEmpty();
    }

    @Test
    void aHandlerRunsInItsOwnTransaction() {
        jpa.executeWithoutResult(status -> outbox.enqueue("flaky", List.of(new OrderPlaced(10))));

        await(() -> !mail(10).isEmpty());
        assertThat(mail(10)).containsExactly("attempt 2");
    }

    @Test
    void aHandlerWhoseTransactionWasUndoneByAnErrorThatItCaughtRunsAgain() {
        jpa.executeWithoutResult(status -> outbox.enqueue("careless", new OrderPlaced(11)));

        await(() -> !mail(11).isEmpty());
        assertThat(mail(11)).containsExactly("attempt 2");
    }

    @Test
    void aHandlerGetsOnlyItsTypes() {
        jpa.executeWithoutResult(status -> outbox.add("orders", "types", new OrderCancelled(20)));
        context.getBean(Orders.class).place(21, "types");

        await(() -> mail(21).size() == 2);
        assertThat(mail(21)).containsExactlyInAnyOrder("confirmation", "reminder");
        assertThat(mail(20)).isEmpty();
    }

    @Test
    void anUnreadablePayloadIsADeadLetterAtOnceAndStaysOutOfTheLog(CapturedOutput log) throws Exception {
        String id = jpa.execute(status ->
                outbox.add(Message.to("orders").key("bad").type("OrderPlaced").payload("{\"order_id\":\"card4111\"}")));
        var dead = context.getBean(Messaging.class)
                .outbox()
                .orElseThrow()
                .deadLetters()
                .at("mail");

        await(() -> !dead.list(10).isEmpty() && log.getAll().contains(id));
        assertThat(dead.list(10))
                .singleElement()
                .extracting(DeadLetter::attempts)
                .isEqualTo(1);
        assertThat(log.getAll()).doesNotContain("card4111");
    }

    @Test
    void everyOrderIsConfirmedOnceAndInOrderThoughTheDatabaseIsKilled() {
        Orders orders = context.getBean(Orders.class);
        LongStream.range(1000, 1020).forEach(id -> orders.place(id, "crash"));
        jpa.executeWithoutResult(status -> {
            LongStream.range(1020, 1040).forEach(id -> orders.place(id, "crash"));
            server.kill();
            assertThat(server.isRunning()).isFalse();
            server.start();
        });

        String confirmed = "SELECT order_id FROM mail WHERE kind = 'confirmation' AND order_id >= 1000 ORDER BY seq";
        await(() -> jdbc.queryForList(confirmed, Long.class).contains(1039L));
        assertThat(jdbc.queryForList(confirmed, Long.class))
                .hasSize(40)
                .isEqualTo(jdbc.queryForList("SELECT id FROM orders WHERE id >= 1000 ORDER BY id", Long.class));
    }

    @Test
    void anApplicationThatOnlyHasTheStarterGetsNoTablesAndNoRelay() {
        server.createDatabase("idle");
        try (var idle = Apps.start(List.of(App.class), Apps.on(server, "idle"), Apps.NO_JPA)) {
            assertThat(idle.getBean(Messaging.class).outbox()).isEmpty();
            assertThat(idle.getBean(Messaging.class).relay()).isEmpty();
            assertThat(idle.getBean(JdbcTemplate.class)
                            .queryForList("SELECT 1 FROM pg_tables WHERE tablename ~ '^(out|in)box'"))
                    .isEmpty();
        }
    }

    record Early(Outbox outbox) {}

    @Test
    void tablesAreInstalledAfterTheApplicationsOwn(@TempDir Path folder) throws IOException {
        Path script = Files.writeString(
                folder.resolve("schema.sql"),
                "CREATE TABLE saw AS SELECT to_regclass('events.outbox')::text AS outbox");
        server.createDatabase("migrated");
        try (var migrated = Apps.start(
                List.of(Early.class, App.class),
                Apps.on(server, "migrated"),
                Apps.NO_JPA,
                "rideout.outbox.schema=events",
                "spring.sql.init.mode=always",
                "spring.sql.init.schema-locations=" + script.toUri())) {
            assertThat(migrated.getBean(JdbcTemplate.class)
                            .queryForMap(
                                    "SELECT outbox AS before, to_regclass('events.outbox')::text AS after FROM saw"))
                    .containsEntry("before", null)
                    .containsEntry("after", "events.outbox");
            assertThat(migrated.getBean(Messaging.class).relay()).isEmpty();
        }
    }

    @Test
    void anApplicationOfAnotherNameSharesTheOutboxOnlyByNamingItsSchema() {
        server.createDatabase("owned");
        List<Class<?>> sources = List.of(Early.class, App.class);
        List<String> database = Apps.on(server, "owned");
        String blog = "spring.application.name=blog";
        Apps.start(sources, database, Apps.NO_JPA, "spring.application.name=shop")
                .close();

        assertThatThrownBy(() -> Apps.start(sources, database, Apps.NO_JPA, blog))
                .rootCause()
                .hasMessageContainingAll("whose name is shop", "rideout.outbox.schema");
        Apps.start(sources, database, Apps.NO_JPA, blog, "rideout.outbox.schema=rideout")
                .close();
    }

    @Test
    void aWebhookIsADestination() throws IOException {
        List<String> received = new CopyOnWriteArrayList<>();
        var receiver = com.sun.net.httpserver.HttpServer.create(
                new java.net.InetSocketAddress(java.net.InetAddress.getLoopbackAddress(), 0), 0);
        receiver.createContext("/", exchange -> {
            received.add(exchange.getRequestHeaders().getFirst("X-Team") + " "
                    + new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        receiver.start();
        server.createDatabase("hooked");
        try (var hooked = Apps.start(
                List.of(App.class),
                Apps.on(server, "hooked"),
                Apps.NO_JPA,
                "rideout.relay.destinations.audit.kind=http",
                "rideout.relay.destinations.audit.url=http://127.0.0.1:"
                        + receiver.getAddress().getPort(),
                "rideout.relay.destinations.audit.headers.X-Team=shop")) {
            hooked.getBean(TransactionTemplate.class)
                    .executeWithoutResult(status -> hooked.getBean(Outbox.class).add("any", null, "hello"));

            await(() -> !received.isEmpty());
            assertThat(received).containsOnly("shop hello");
        } finally {
            receiver.stop(0);
        }
    }

    @Test
    @Tag("once")
    void underCdcAnotherProducersMessageArrivesWithoutAPoll() throws SQLException {
        server.createDatabase("streamed");
        try (Connection admin = server.connect("streamed", server.admin());
                var statement = admin.createStatement()) {
            statement.execute("ALTER ROLE " + server.user().name() + " REPLICATION");
            try (var streamed = Apps.start(
                    List.of(App.class, Raw.class),
                    Apps.on(server, "streamed"),
                    Apps.NO_JPA,
                    "raw.topic=raw",
                    "rideout.relay.source=cdc",
                    "rideout.relay.poll-interval=1h")) {
                await(() -> !jdbc.queryForList("SELECT 1 FROM pg_replication_slots WHERE active")
                        .isEmpty());
                statement.execute("INSERT INTO rideout.outbox (aggregatetype, payload) VALUES ('raw', 'logged')");

                await(() -> !streamed.getBean(Raw.class).seen.isEmpty());
                assertThat(streamed.getBean(Raw.class).seen)
                        .extracting(Delivery::text)
                        .containsExactly("logged");
            }
        }
    }

    @Test
    void theRelayStopsAndStartsWithTheContext() {
        Messaging messaging = context.getBean(Messaging.class);
        context.stop();
        assertThat(messaging.relay()).isEmpty();
        context.start();

        assertThat(messaging.relay()).isPresent();
        assertThat(committed("restart")).isEmpty();
    }
}
