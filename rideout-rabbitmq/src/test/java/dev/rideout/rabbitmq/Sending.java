package dev.rideout.rabbitmq;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plays the relay's part. */
final class Sending {
    static final Duration PATIENCE = Duration.ofSeconds(60);
    static final Outcome DELIVERED = Outcome.delivered();

    private Sending() {}

    static Destination started(Destination destination) {
        return started(destination, PATIENCE);
    }

    static Destination started(Destination destination, Duration timeout) {
        destination.start("test", Policy.builder().attemptTimeout(timeout).build());
        return destination;
    }

    /** Settings for the broker's TLS listener, with both stores. */
    static Map<String, String> tlsSettings() {
        Map<String, String> settings = new HashMap<>(Broker.CERTIFICATE.trustStore());
        settings.putAll(Broker.CERTIFICATE.keyStore());
        settings.put("uri", Broker.tlsUri());
        return settings;
    }

    static Delivery message(String topic) {
        return message(topic, 10);
    }

    static Delivery message(String topic, int size) {
        return message(topic, null, null, Map.of(), new byte[size]);
    }

    static Delivery message(
            String topic, @Nullable String key, @Nullable String type, Map<String, String> headers, byte[] payload) {
        return new Delivery(UUID.randomUUID().toString(), topic, key, type, headers, payload, Instant.EPOCH, 1);
    }

    static List<Delivery> messages(String topic, int count, int size) {
        return Stream.generate(() -> message(topic, size)).limit(count).toList();
    }

    static List<String> ids(List<Delivery> messages) {
        return messages.stream().map(Delivery::id).toList();
    }

    static List<CompletableFuture<Outcome>> begin(Destination destination, List<Delivery> messages) {
        return messages.stream()
                .map(message -> destination.send(message).toCompletableFuture())
                .toList();
    }

    static List<Outcome> outcomes(List<CompletableFuture<Outcome>> attempts) throws Exception {
        List<Outcome> outcomes = new ArrayList<>();
        for (CompletableFuture<Outcome> attempt : attempts) {
            outcomes.add(attempt.get(PATIENCE.toSeconds(), TimeUnit.SECONDS));
        }
        return outcomes;
    }

    static List<Outcome> send(Destination destination, List<Delivery> messages) throws Exception {
        return outcomes(begin(destination, messages));
    }

    static Outcome send(Destination destination, Delivery message) throws Exception {
        return send(destination, List.of(message)).get(0);
    }

    static Throwable outage(Outcome outcome) {
        assertThat(outcome).isInstanceOf(Outcome.Unavailable.class);
        return ((Outcome.Unavailable) outcome).cause();
    }

    static void await(Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(PATIENCE);
            Thread.sleep(10);
        }
    }
}
