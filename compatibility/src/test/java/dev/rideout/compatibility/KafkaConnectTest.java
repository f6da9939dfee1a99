package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.compatibility.TopicReader.Arrival;
import dev.rideout.kafka.KafkaDestination;
import dev.rideout.outbox.Job;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.PermanentFailureException;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.testkit.Account;
import dev.rideout.testkit.KafkaServer;
import dev.rideout.testkit.PostgresServer;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Follows the manual's page on Kafka Connect from top to bottom. It is one story, since three servers must start. */
class KafkaConnectTest {
    private static final Account DEBEZIUM = new Account("debezium", "for-this-test");
    private static final String HEARTBEATS = "__debezium-heartbeat.shop";
    private static final String SLOT = " FROM pg_replication_slots WHERE slot_name = 'rideout_connect'";

    /** The ids of each key, as they were committed. */
    private final Map<String, List<String>> written = new ConcurrentHashMap<>();

    private final List<String> samples = new ArrayList<>();
    private final List<AutoCloseable> opened = new ArrayList<>();

    private ConnectPage page;
    private PostgresServer postgres;
    private KafkaServer kafka;
    private HikariDataSource pool;
    private Connection admin;
    private Outbox outbox;
    private TopicReader topics;
    private ConnectWorker connect;
    private Future<?> writing;

    @BeforeEach
    void startServers() throws Exception {
        page = new ConnectPage();
        postgres = keep(PostgresServer.launch(Map.of("wal_level", "logical")));
        postgres.createDatabase("shop");
        admin = keep(postgres.connect("shop", postgres.admin()));
        run("CREATE ROLE debezium LOGIN REPLICATION PASSWORD '" + DEBEZIUM.password() + "'");
        pool = keep(new HikariDataSource());
        pool.setJdbcUrl(postgres.url(postgres.port(), "shop"));
        pool.setUsername(postgres.user().name());
        pool.setPassword(postgres.user().password());
        pool.setMaximumPoolSize(4);
        outbox = Outbox.open(pool);
        kafka = keep(KafkaServer.launch());
        topics = keep(new TopicReader(kafka.bootstrapServers(), List.of("orders", "refunds")));
    }

    @Test
    @Timeout(value = 6, unit = TimeUnit.MINUTES)
    void connectTakesOverFromTheRelayWithNothingLostOrOvertaken(@TempDir Path folder) throws Exception {
        leaveADeadLetterAndAnUnwantedTopic();
        ScheduledExecutorService writer = startWriting();

        run(page.sql("CREATE PUBLICATION"));
        run(page.sql("pg_create_logical_replication_slot"));
        run(page.sql("CREATE TEMP VIEW"));
        Relay relay = deliverWhatIsOlderThanTheSlot();

        addSamples();
        until("the relay has sent the samples", () -> ids(false).containsAll(samples));
        connect = keep(new ConnectWorker(folder, kafka.bootstrapServers(), page.connector(postgres.port(), DEBEZIUM)));
        until("Connect has sent the samples", () -> ids(true).containsAll(samples));
        String sentByBoth = add("orders", "both");
        until("both publish", () -> ids(true).contains(sentByBoth) && ids(false).contains(sentByBoth));

        relay.close();
        removeTheDestinationWithItsBacklog();
        int before = written.get("busy-0").size();
        until("writing has gone on", () -> written.get("busy-0").size() > before + 2);
        assertThat(writing).as("the writer").isNotDone();
        writer.shutdown();
        assertThat(writer.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
        add("refunds", "adopted");

        everyKeyFirstArrivedInOrder();
        bothGaveTheSameRecords();
        theStatementDeletesOnlyOldRows();
        theTriggerLeavesOnlyWhatAnotherDestinationWants();
        anIdleOutboxHoldsNoLog();
        nothingElseWasPublished();
        anOversizedRecordStopsTheConnector();
        aRelayDeliversWhatWasKeptWhenTheSlotIsLost();
    }

    private void leaveADeadLetterAndAnUnwantedTopic() throws Exception {
        add("orders", "parked");
        add("orders", "parked");
        add("refunds", "adopted");
        parkEveryKey();
    }

    private ScheduledExecutorService startWriting() throws SQLException {
        add("orders", "busy-0");
        ScheduledExecutorService writer = Executors.newSingleThreadScheduledExecutor();
        opened.add(writer::shutdownNow);
        writing = writer.scheduleWithFixedDelay(
                () -> {
                    try {
                        for (int key = 0; key < 4; key++) {
                            add("orders", "busy-" + key);
                        }
                    } catch (SQLException e) {
                        throw new IllegalStateException(e);
                    }
                },
                0,
                100,
                TimeUnit.MILLISECONDS);
        return writer;
    }

    /** The later messages of these two keys are in the slot, so Connect would send them ahead of the older ones. */
    private Relay deliverWhatIsOlderThanTheSlot() throws Exception {
        String older = page.sql("FROM undelivered, mark");
        long newest = number("SELECT newest FROM mark");
        until("the mark is past", () -> number("SELECT floor(1000 * extract(epoch FROM now()))") > newest + 1);
        add("orders", "parked");
        add("refunds", "adopted");
        assertThat(number(older)).isGreaterThan(3);
        try (Relay first = relayToKafka("orders")) {
            until("the dead letter, its follower and the unwanted one are left", () -> number(older) == 3);
            assertThat(outbox.deadLetters().at("events").retry()).isEqualTo(1);
            until("the unwanted one is left", () -> number(older) == 1);
            until("the later one is set aside too", () -> number("SELECT count(*) FROM rideout.outbox_unwanted") == 2);
        }
        Relay relay = keep(relayToKafka("orders", "refunds"));
        until("nothing older than the slot is left", () -> number(older) == 0);
        return relay;
    }

    private void addSamples() throws SQLException {
        byte[] everyByte = new byte[256];
        for (int i = 0; i < everyByte.length; i++) {
            everyByte[i] = (byte) i;
        }
        try (Connection connection = pool.getConnection()) {
            connection.setAutoCommit(false);
            samples.addAll(outbox.add(
                    connection,
                    List.of(
                            Message.to("orders")
                                    .key("clé \"1\"")
                                    .type("Placé\\")
                                    .header("a", "b")
                                    .payload(everyByte),
                            Message.to("orders").key("17").type("007").payload("{ \"spaced\" : 1.0 }"),
                            Message.to("orders").key("empty").payload(new byte[0]),
                            Message.to("refunds").payload("no key"))));
            outbox.add(connection, Job.of("orders").payload("a job"));
            connection.commit();
            outbox.add(connection, Message.to("orders").payload("rolled back"));
            connection.rollback();
        }
        samples.add(text("""
                INSERT INTO rideout.outbox (aggregatetype, aggregateid, type, payload)
                VALUES ('orders', 'c-17', 'OrderPlaced', '{"order":1}') RETURNING id"""));
    }

    private void removeTheDestinationWithItsBacklog() throws Exception {
        add("orders", "discarded");
        add("orders", "discarded");
        parkEveryKey();
        assertThat(number("SELECT count(*) FROM rideout.outbox_dead")).isPositive();
        assertThat(number("SELECT count(*) FROM rideout.outbox_pending")).isPositive();
        assertThat(outbox.destinations().remove("events", true)).isGreaterThanOrEqualTo(2);
    }

    private void everyKeyFirstArrivedInOrder() {
        List<String> all = allWritten();
        until("all has arrived", () -> idsOf(topics.arrivals()).containsAll(all));
        List<Arrival> arrivals = topics.arrivals();
        written.forEach((key, ids) -> assertThat(arrivals.stream()
                        .filter(arrival -> key.equals(arrival.key()))
                        .map(Arrival::id)
                        .distinct())
                .as(key)
                .containsExactlyElementsOf(ids));
        assertThat(arrivals.stream()
                        .filter(arrival -> arrival.byConnect() && "adopted".equals(arrival.key()))
                        .map(Arrival::id)
                        .distinct())
                .as("what Connect sent of the topic whose rows were inserted again")
                .containsExactlyElementsOf(written.get("adopted").subList(1, 3));
    }

    private void bothGaveTheSameRecords() {
        for (String id : samples) {
            Arrival ours = arrival(id, false);
            assertThat(arrival(id, true))
                    .usingRecursiveComparison()
                    .ignoringFields("byConnect", "headers", "partition")
                    .isEqualTo(ours);
            if (ours.key() != null) {
                assertThat(arrival(id, true).partition()).isEqualTo(ours.partition());
            }
        }
        assertThat(arrival(samples.get(0), true).headers()).isEqualTo("{\"a\":\"b\"}");
        assertThat(arrival(samples.get(1), true).headers()).isNull();
    }

    private void theStatementDeletesOnlyOldRows() throws SQLException {
        assertThat(number("SELECT count(*) FROM rideout.outbox")).isPositive();
        ageAllRows();
        String young = add("orders", "young");
        run(page.sql("interval '1 hour'"));
        assertThat(text("SELECT string_agg(id::text, ',') FROM rideout.outbox")).isEqualTo(young);
        run("DELETE FROM rideout.outbox");
    }

    private void theTriggerLeavesOnlyWhatAnotherDestinationWants() throws Exception {
        List<String> mailed = new CopyOnWriteArrayList<>();
        Subscription mail = Subscription.handler("mail", delivery -> mailed.add(delivery.id()))
                .topics("refunds");
        Relay.builder(outbox).add(mail).start().close();
        run(page.sql("CREATE TRIGGER"));
        String forgotten = add("orders", "forgotten");
        String shared = add("refunds", "shared");
        ageAllRows();
        run(page.sql("interval '1 hour'"));
        assertThat(text("SELECT string_agg(id::text, ',') FROM rideout.outbox")).isEqualTo(shared);
        try (Relay relay = Relay.builder(outbox).add(mail).start()) {
            until("the handler has its message", () -> mailed.contains(shared));
        }
        until("Connect has sent both", () -> ids(true).containsAll(List.of(forgotten, shared)));
        run("DROP TRIGGER forget ON rideout.outbox");
    }

    private void nothingElseWasPublished() throws SQLException {
        assertThat(number("SELECT count(*) FROM rideout.outbox_job")).isEqualTo(1);
        until("the heartbeats' topic is there", () -> topics.allTopics().contains(HEARTBEATS));
        assertThat(topics.allTopics()).containsExactlyInAnyOrder("orders", "refunds", HEARTBEATS);
        List<String> expected = new ArrayList<>(allWritten());
        expected.addAll(samples);
        assertThat(idsOf(topics.arrivals())).isSubsetOf(expected);
    }

    private void anIdleOutboxHoldsNoLog() throws SQLException {
        run("CREATE TABLE other AS SELECT generate_series(1, 1000)");
        String end = text("SELECT pg_current_wal_lsn()");
        until(
                "the slot has moved on",
                () -> number("SELECT count(*)" + SLOT + " AND confirmed_flush_lsn >= '" + end + "'") == 1);
    }

    private void anOversizedRecordStopsTheConnector() throws SQLException {
        run("INSERT INTO rideout.outbox (aggregatetype, payload) VALUES ('orders', repeat('x', 2000000)::bytea)");
        until("the record is refused", () -> connect.log().contains("RecordTooLargeException"));
        until("the connector has stopped", () -> number("SELECT count(*)" + SLOT + " AND active") == 0);
    }

    private void aRelayDeliversWhatWasKeptWhenTheSlotIsLost() throws SQLException {
        run("SELECT pg_drop_replication_slot('rideout_connect')");
        String missed = add("orders", "missed");
        ageAllRows();
        run(page.sql("interval '1 hour'"));
        try (Relay relay = relayToKafka("orders")) {
            until("the relay has sent it", () -> ids(false).contains(missed));
        }
    }

    private Relay relayToKafka(String... wanted) throws SQLException {
        KafkaDestination destination = KafkaDestination.of(Map.of("bootstrap.servers", kafka.bootstrapServers()));
        return Relay.builder(outbox)
                .add(Subscription.of("events", destination).topics(wanted))
                .start();
    }

    /** Runs the destination as one that refuses everything, until no row of this moment is left unrouted. */
    private void parkEveryKey() throws SQLException {
        long last = number("SELECT max(seq) FROM rideout.outbox");
        Subscription refusing = Subscription.handler("events", delivery -> {
                    throw new PermanentFailureException("refused");
                })
                .topics("orders");
        try (Relay relay = Relay.builder(outbox).add(refusing).start()) {
            until("all is routed", () -> number("SELECT count(*) FROM rideout.outbox WHERE seq <= " + last) == 0);
            until("a key is parked", () -> number("SELECT count(*) FROM rideout.outbox_dead") > 0);
        }
    }

    private void ageAllRows() throws SQLException {
        run("UPDATE rideout.outbox SET added_ms = added_ms - 2 * 3600 * 1000");
    }

    private String add(String topic, String key) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            connection.setAutoCommit(false);
            String id =
                    outbox.add(connection, Message.to(topic).key(key).type("T").payload(key));
            connection.commit();
            written.computeIfAbsent(key, unused -> new CopyOnWriteArrayList<>()).add(id);
            return id;
        }
    }

    private List<String> allWritten() {
        return written.values().stream().flatMap(List::stream).toList();
    }

    private Arrival arrival(String id, boolean byConnect) {
        return topics.arrivals().stream()
                .filter(arrival -> arrival.byConnect() == byConnect && id.equals(arrival.id()))
                .findFirst()
                .orElseThrow();
    }

    private Set<String> ids(boolean byConnect) {
        return idsOf(topics.arrivals().stream()
                .filter(arrival -> arrival.byConnect() == byConnect)
                .toList());
    }

    private static Set<String> idsOf(Collection<Arrival> arrivals) {
        return arrivals.stream().map(Arrival::id).collect(Collectors.toSet());
    }

    private void until(String what, Callable<Boolean> condition) {
        await(what)
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollInterval(Duration.ofMillis(25))
                .atMost(Duration.ofSeconds(150))
                .failFast("Connect has ended", () -> connect != null && !connect.isRunning())
                .until(condition);
    }

    private void run(String sql) throws SQLException {
        try (Statement statement = admin.createStatement()) {
            statement.execute(sql);
        }
    }

    private String text(String query) throws SQLException {
        try (Statement statement = admin.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            assertThat(row.next()).isTrue();
            return row.getString(1);
        }
    }

    private long number(String query) throws SQLException {
        return Long.parseLong(text(query));
    }

    private <T extends AutoCloseable> T keep(T resource) {
        opened.add(resource);
        return resource;
    }

    /** Closes the newest first, and all of them whatever fails. */
    @AfterEach
    void closeAll() throws Exception {
        if (!opened.isEmpty()) {
            try (AutoCloseable first = opened.remove(0)) {
                closeAll();
            }
        }
    }
}
