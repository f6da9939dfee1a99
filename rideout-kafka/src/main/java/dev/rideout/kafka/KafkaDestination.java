package dev.rideout.kafka;

import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outcome;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * Sends the outbox's messages to Kafka. A record has the message's topic, key, payload and headers, and the headers
 * {@code id} and {@code type}. It counts as delivered when all in-sync replicas have it.
 *
 * <pre>{@code
 * Destination kafka = KafkaDestination.of(Map.of("bootstrap.servers", "127.0.0.1:9092"));
 * Relay relay = Relay.builder(outbox).add(Subscription.of("events", kafka)).start();
 * }</pre>
 */
public final class KafkaDestination implements Destination {
    private final ClientSettings settings;
    private volatile @Nullable RecordSender sender;

    private KafkaDestination(ClientSettings settings) {
        this.settings = settings;
    }

    /**
     * Checks the settings. It connects to nothing and starts no thread.
     *
     * @param producerSettings those of a Kafka producer. A setting that only a plug-in knows, such as a callback
     *     handler, is written with the prefix {@code plugin.}, and is passed on without it
     * @throws IllegalArgumentException if a setting is unknown, is bad or would break a guarantee. The message names
     *     the key, and never shows a value
     */
    public static KafkaDestination of(Map<String, ?> producerSettings) {
        return new KafkaDestination(ClientSettings.of(producerSettings));
    }

    @Override
    public void start(String name, Policy policy) {
        if (sender != null) {
            throw new IllegalStateException("This Kafka destination was started before: give each its own");
        }
        RecordSender started = new RecordSender(
                name,
                policy.attemptTimeout().map(settings::withTimeout).orElse(settings),
                policy.maxConcurrent().orElse(concurrency()));
        sender = started;
        started.start();
    }

    @Override
    public CompletionStage<Outcome> send(Delivery delivery) {
        return started().send(delivery);
    }

    /** Returns if a broker takes the login and names at least one live broker. */
    @Override
    public void probe() throws Exception {
        started().probe();
    }

    @Override
    public int concurrency() {
        return 2000;
    }

    /** Gives what is under way two seconds, and reports the rest as unavailable. */
    @Override
    public void close() {
        RecordSender started = sender;
        if (started != null) {
            started.close();
        }
    }

    private RecordSender started() {
        RecordSender started = sender;
        if (started == null) {
            throw new IllegalStateException("This Kafka destination has not been started");
        }
        return started;
    }
}
