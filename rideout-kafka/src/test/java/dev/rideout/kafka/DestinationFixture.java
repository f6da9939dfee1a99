package dev.rideout.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;

/** Drives destinations directly, as a relay would. */
abstract class DestinationFixture {
    /** For tests that wait for a timeout. They try again wherever they expect a delivery. */
    static final Duration SHORT = Duration.ofSeconds(1);

    final Census census = new Census();
    private final List<KafkaDestination> started = new ArrayList<>();

    @AfterEach
    final void closeDestinations() {
        started.forEach(KafkaDestination::close);
    }

    final KafkaDestination start(Map<String, ?> further) {
        return start("app", Broker.PATIENCE, further);
    }

    final KafkaDestination start(String user, Duration timeout, Map<String, ?> further) {
        Map<String, Object> settings = Broker.settings(user);
        settings.putAll(census.settings());
        settings.putAll(further);
        KafkaDestination destination = KafkaDestination.of(settings);
        started.add(destination);
        destination.start("test", Policy.builder().attemptTimeout(timeout).build());
        return destination;
    }

    static String topic() throws Exception {
        return topic(Map.of());
    }

    static String topic(Map<String, String> settings) throws Exception {
        return Broker.create(Broker.newTopic(), 1, settings);
    }

    static Delivery message(String topic, String key, int size) {
        return new Delivery(UUID.randomUUID().toString(), topic, key, null, Map.of(), new byte[size], Instant.EPOCH, 1);
    }

    static CompletableFuture<Outcome> send(KafkaDestination destination, Delivery message) {
        return destination.send(message).toCompletableFuture();
    }

    static Outcome attempt(KafkaDestination destination, String topic) {
        return send(destination, message(topic, "key", 10)).join();
    }

    /** Sends all, then waits for all. */
    static List<Outcome> attemptAll(KafkaDestination destination, List<Delivery> messages) {
        var outcomes = messages.stream().map(each -> send(destination, each)).toList();
        return outcomes.stream().map(CompletableFuture::join).toList();
    }

    /** Tries until the message is delivered. No attempt may count against it. */
    static void deliver(KafkaDestination destination, Delivery message) {
        await().until(() -> {
            Outcome outcome = send(destination, message).join();
            assertThat(outcome).isNotInstanceOf(Outcome.Failed.class);
            return outcome instanceof Outcome.Delivered;
        });
    }

    static List<String> idsIn(String topic) {
        return Broker.read(topic).stream()
                .map(record -> new String(record.headers().lastHeader("id").value(), UTF_8))
                .toList();
    }

    static ConditionFactory await() {
        return Awaitility.await()
                .atMost(Broker.PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .dontCatchUncaughtExceptions();
    }
}
