package dev.rideout.outbox;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.rideout.Policy;
import dev.rideout.outbox.FarEnd.Arrival;
import dev.rideout.outbox.Outcome.Delivered;
import dev.rideout.outbox.Outcome.Failed;
import dev.rideout.outbox.Outcome.Unavailable;
import dev.rideout.outbox.Outcome.Unroutable;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/**
 * What every destination does, shown through a real relay over an outbox in memory. A subclass supplies the {@link
 * FarEnd}. A broker is slow to restart, so the whole suite kills its server only twice.
 */
public abstract class DestinationConformance {
    private static final String NAME = "tested";
    private static final int MOST_ATTEMPTS = 2;
    /** Tells a hang from a busy machine. */
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final Attempts attempts = new Attempts();
    /** The key of each message that must arrive, by its id, in the order of adding. No key is the empty text. */
    private final Map<String, String> expected = Collections.synchronizedMap(new LinkedHashMap<>());

    private FarEnd farEnd;
    private boolean down;
    /** The producer's. It also keeps the database in memory. */
    private Connection connection;

    private Outbox outbox;
    private Relay relay;

    /** Called before each test. */
    protected abstract FarEnd open() throws Exception;

    /** Override it to set an {@code attempt-timeout}, say. The suite adds its own attempts and backoff. */
    protected Policy policy() {
        return Policy.defaults();
    }

    /** A database with no outbox in it, for one test. */
    protected DataSource database() throws Exception {
        JdbcDataSource database = new JdbcDataSource();
        database.setURL("jdbc:h2:mem:" + UUID.randomUUID());
        return database;
    }

    /** Override it to give the relay a source, say. */
    protected Relay start(Relay.Builder builder) throws Exception {
        return builder.start();
    }

    @BeforeEach
    protected final void openBothEnds() throws Exception {
        DataSource database = database();
        connection = database.getConnection();
        connection.setAutoCommit(false);
        outbox = Outbox.builder(database).maxSize(8 << 20).open();
        farEnd = open();
    }

    @AfterEach
    protected final void closeBothEnds() throws Exception {
        try (Connection producer = connection;
                FarEnd far = farEnd;
                Relay running = relay) {
            if (down) {
                startServer();
            }
        }
    }

    @Test
    protected void everyPartOfAMessageArrivesIntact() throws Exception {
        Map<String, String> headers = Map.of(
                "traceparent", "00-5d1c0e7b9a3f4e62b8d04c7a91f3e2a6-3c9e1b7d5a2f8e40-01",
                "baggage", "tenant=a%20b,tier=1",
                "note", "größe 注文 🙂\r\nsecond: line",
                "empty", "");
        byte[] binary = new byte[70_000];
        for (int i = 0; i < binary.length; i++) {
            binary[i] = (byte) i;
        }
        Message full = Message.to(farEnd.topic())
                .key("clé 🔑\n")
                .type("Größe.geändert")
                .payload(binary);
        for (Map.Entry<String, String> header : headers.entrySet()) {
            full = full.header(header.getKey(), header.getValue());
        }
        String fullId = add("clé 🔑\n", full);
        String bareId = add("", Message.to(farEnd.topic()).payload(new byte[0]));

        startRelay();

        Map<String, Arrival> arrived = awaitAllInOrder();
        assertThat(arrived.get(fullId).key()).isEqualTo("clé 🔑\n");
        assertThat(arrived.get(fullId).type()).isEqualTo("Größe.geändert");
        assertThat(arrived.get(fullId).headers()).containsAllEntriesOf(headers);
        assertThat(arrived.get(fullId).payload()).isEqualTo(binary);
        assertThat(arrived.get(bareId).key()).isNull();
        assertThat(arrived.get(bareId).type()).isNull();
        assertThat(arrived.get(bareId).payload()).isEmpty();
    }

    @Test
    protected void eachOfManyKeysKeepsItsOrder() throws Exception {
        addRounds(farEnd.topic(), 40, 4);
        startRelay();
        addRounds(farEnd.topic(), 40, 2);

        assertThat(awaitAllInOrder()).hasSize(240);
    }

    @Test
    protected void messagesWithoutAKeyAllArrive() throws Exception {
        startRelay();
        for (int i = 0; i < 30; i++) {
            add("", Message.to(farEnd.topic()).payload("keyless " + i));
        }

        assertThat(awaitAllInOrder().values()).hasSize(30).allMatch(arrival -> arrival.key() == null);
    }

    @Test
    protected void aKillUnderLoadLosesNothingKeepsOrderAndUsesNoAttempts() throws Exception {
        startRelay();
        AtomicBoolean producing = new AtomicBoolean(true);
        FutureTask<Void> producer = new FutureTask<>(() -> {
            while (producing.get() && expected.size() < 20_000) {
                addRounds(farEnd.topic(), 20, 2);
                await().until(() -> !producing.get() || expected.size() - attempts.ended(Delivered.class) < 120);
            }
            return null;
        });
        new Thread(producer, "producer").start();
        try {
            await().until(() -> attempts.ended(Delivered.class) >= 60 || producer.isDone());
            killServer();
        } finally {
            producing.set(false);
            producer.get();
        }
        addRounds(farEnd.topic(), 20, 1);
        await().until(() -> attempts.ended(Unavailable.class) > 0);
        assertThat(backlog().messages()).isGreaterThanOrEqualTo(20);

        startServer();
        addRounds(farEnd.topic(), 20, 1);

        awaitAllInOrder();
        assertNoAttemptWasUsed();
    }

    @Test
    protected void aRelayClosesAndAnotherStartsWhileTheServerIsDown() throws Exception {
        startRelay();
        addRounds(farEnd.topic(), 1, 1);
        awaitAllInOrder();
        killServer();
        int begun = attempts.begun();
        addRounds(farEnd.topic(), 5, 3);
        await().until(() -> attempts.begun() > begun);

        assertTimeoutPreemptively(Duration.ofSeconds(30), relay::close);

        Attempts second = new Attempts();
        startRelay(second);
        await().until(() -> second.ended(Unavailable.class) > 0);
        assertThat(backlog().messages()).isEqualTo(15);
        startServer();

        assertThat(awaitAllInOrder()).hasSize(16);
        assertNoAttemptWasUsed();
        assertThat(second.highest()).isEqualTo(1);
    }

    @Test
    protected void aRefusedMessageIsParkedAndOnlyItsKeyWaitsUntilItIsDiscarded() throws Exception {
        add("held", message("held"));
        String refused = outbox.add(connection, farEnd.refused(message("held")));
        List<String> behind = List.of(add("held", message("held")), add("held", message("held")));
        startRelay();
        await().until(() -> backlog().deadLetters() == 1);

        addRounds(farEnd.topic(), 20, 2);
        await().until(() -> firstArrivals().size() >= 41 && backlog().messages() <= 2);

        assertThat(firstArrivals().keySet()).hasSize(41).doesNotContain(refused).doesNotContainAnyElementsOf(behind);
        assertThat(backlog().parkedKeys()).isEqualTo(1);
        assertThat(attempts.ended(Failed.class)).isBetween(1L, (long) MOST_ATTEMPTS);

        assertThat(outbox.deadLetters().at(NAME).withId(refused).discard()).isEqualTo(1);

        assertThat(awaitAllInOrder()).hasSize(43);
    }

    /** A factory, so that a destination with a place for every topic has no such test. */
    @TestFactory
    protected Stream<DynamicTest> unroutableMessages() throws Exception {
        return farEnd.placelessTopic().stream()
                .map(topic -> dynamicTest("stay pending and arrive once there is a place", () -> {
                    List<String> waiting = addRounds(topic, 3, 3);
                    startRelay();
                    await().until(() -> attempts.ended(Unroutable.class) > 0);
                    String other = add("other", message("other"));
                    await().until(() ->
                            firstArrivals().containsKey(other) && backlog().messages() == waiting.size());
                    assertThat(firstArrivals()).containsOnlyKeys(other);

                    farEnd.makePlace(topic);

                    assertThat(awaitAllInOrder()).hasSize(10);
                    assertNoAttemptWasUsed();
                }));
    }

    private static ConditionFactory await() {
        return Awaitility.await()
                .atMost(PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .dontCatchUncaughtExceptions();
    }

    private void startRelay() throws Exception {
        startRelay(attempts);
    }

    private void startRelay(Attempts watcher) throws Exception {
        Policy policy = policy().with(Map.of("max-attempts", "" + MOST_ATTEMPTS, "initial-delay", "10ms"));
        relay = start(
                Relay.builder(outbox).add(farEnd.subscription(NAME, watcher).policy(policy)));
    }

    private void killServer() throws Exception {
        down = true;
        farEnd.kill();
    }

    private void startServer() throws Exception {
        farEnd.start();
        down = false;
    }

    private Message message(String key) {
        return Message.to(farEnd.topic()).key(key).payload("for " + key);
    }

    private String add(String key, Message message) throws SQLException {
        String id = outbox.add(connection, message);
        connection.commit();
        expected.put(id, key);
        return id;
    }

    /** Adds, in one transaction, a message for each of the keys in each round. */
    private List<String> addRounds(String topic, int keys, int rounds) throws SQLException {
        List<Message> messages = IntStream.range(0, keys * rounds)
                .mapToObj(i -> Message.to(topic).key("key-" + i % keys).payload("message " + i))
                .toList();
        List<String> ids = outbox.add(connection, messages);
        connection.commit();
        for (int i = 0; i < ids.size(); i++) {
            expected.put(ids.get(i), "key-" + i % keys);
        }
        return ids;
    }

    private Status.Backlog backlog() throws SQLException {
        return outbox.status().of(NAME);
    }

    private Map<String, Arrival> firstArrivals() throws Exception {
        Map<String, Arrival> first = new LinkedHashMap<>();
        farEnd.arrivals().forEach(arrival -> first.putIfAbsent(arrival.id(), arrival));
        return first;
    }

    /** Waits for an empty outbox, then audits the far end: all that was added, nothing else, and each key in order. */
    private Map<String, Arrival> awaitAllInOrder() throws Exception {
        await().untilAsserted(() -> assertThat(backlog().messages()).isZero());
        assertThat(backlog().deadLetters()).isZero();
        await().untilAsserted(() -> assertThat(firstArrivals().keySet()).containsAll(expected.keySet()));

        Map<String, Arrival> arrived = firstArrivals();
        assertThat(arrived).hasSameSizeAs(expected);
        assertThat(byKey(arrived.keySet())).isEqualTo(byKey(expected.keySet()));
        return arrived;
    }

    private Map<String, List<String>> byKey(Collection<String> ids) {
        return ids.stream().filter(id -> !expected.get(id).isEmpty()).collect(groupingBy(expected::get));
    }

    private void assertNoAttemptWasUsed() {
        assertThat(attempts.ended(Failed.class)).isZero();
        assertThat(attempts.highest()).isEqualTo(1);
    }
}
