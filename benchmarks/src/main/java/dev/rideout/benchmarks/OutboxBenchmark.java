package dev.rideout.benchmarks;

import dev.rideout.outbox.Message;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** PostgreSQL to Kafka: how fast a backlog drains, and how long a message takes when there is none. */
public final class OutboxBenchmark {
    private static final int MESSAGES = 100_000;
    private static final int KEYS = 1000;
    private static final int HOT_MESSAGES = 20_000;
    private static final int WARM_UP_ROUNDS = 3;
    private static final int ROUNDS = 5;
    private static final int PER_SECOND = 200;
    private static final int WARM_UP_SECONDS = 15;
    private static final int SECONDS = 15;

    private OutboxBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        try (Stage stage = new Stage();
                DebeziumContender peer = new DebeziumContender()) {
            Contender relay = new RelayContender();
            Samples ours = new Samples();
            Samples theirs = new Samples();
            Samples ratios = new Samples();
            for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
                double own = drain(stage, relay, MESSAGES, KEYS);
                double other = drain(stage, peer, MESSAGES, KEYS);
                System.err.printf(Locale.ROOT, "round %d: %,.0f and %,.0f a second%n", round + 1, own, other);
                if (round >= 0) {
                    ours.add(own);
                    theirs.add(other);
                    ratios.add(own / other);
                }
            }
            System.out.printf(
                    Locale.ROOT,
                    "%,d messages, %,d keys; a second, as the median of %d rounds%n",
                    MESSAGES,
                    KEYS,
                    ROUNDS);
            System.out.printf(Locale.ROOT, "  %-16s %s%n", relay.name(), ours.spread("%,.0f"));
            System.out.printf(Locale.ROOT, "  %-16s %s%n", peer.name(), theirs.spread("%,.0f"));
            System.out.printf(Locale.ROOT, "  %-16s %s%n", "ratio", ratios.spread("%.2f"));

            System.out.printf(Locale.ROOT, "%,d messages, one key; a second%n", HOT_MESSAGES);
            for (Contender contender : List.of(relay, peer)) {
                System.out.printf(
                        Locale.ROOT, "  %-16s %,.0f%n", contender.name(), drain(stage, contender, HOT_MESSAGES, 1));
            }

            System.out.printf(
                    Locale.ROOT,
                    "%d messages a second; ms from the start of the transaction to the consumer%n",
                    PER_SECOND);
            for (Contender contender : List.of(relay, peer)) {
                Samples took = latency(stage, contender);
                System.out.printf(
                        Locale.ROOT,
                        "  %-16s median %.1f, 99th percentile %.1f%n",
                        contender.name(),
                        took.quantile(0.5),
                        took.quantile(0.99));
            }
        }
    }

    private static double drain(Stage stage, Contender contender, int messages, int keys) throws Exception {
        try (Stage.Scene scene = stage.scene()) {
            contender.subscribe(scene);
            scene.load(scene.name(), messages, keys);
            Acks acks = new Acks(messages);
            try (AutoCloseable running = contender.start(scene, acks)) {
                return acks.awaitRate();
            }
        }
    }

    private static Samples latency(Stage stage, Contender contender) throws Exception {
        int total = PER_SECOND * (WARM_UP_SECONDS + SECONDS);
        try (Stage.Scene scene = stage.scene();
                AutoCloseable running = contender.start(scene, new Acks(0))) {
            FutureTask<Samples> consuming = new FutureTask<>(() -> consume(scene, total));
            new Thread(consuming).start();
            long began = System.nanoTime();
            for (int n = 0; n < total; n++) {
                LockSupport.parkNanos(began + n * 1_000_000_000L / PER_SECOND - System.nanoTime());
                byte[] payload = ByteBuffer.allocate(Stage.PAYLOAD_BYTES)
                        .putLong(System.nanoTime())
                        .array();
                Message message =
                        Message.to(scene.name()).key(n % KEYS).type("Event").payload(payload);
                scene.db().transaction(connection -> scene.outbox().add(connection, message));
            }
            return consuming.get();
        }
    }

    private static Samples consume(Stage.Scene scene, int total) {
        Map<String, Object> settings = new HashMap<>(scene.stage().kafkaSettings());
        settings.put("auto.offset.reset", "earliest");
        Samples took = new Samples();
        long giveUp = System.nanoTime() + Duration.ofMinutes(5).toNanos();
        try (Consumer<byte[], byte[]> consumer =
                new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(IntStream.range(0, Stage.PARTITIONS)
                    .mapToObj(partition -> new TopicPartition(scene.name(), partition))
                    .toList());
            for (int seen = 0; seen < total; ) {
                if (System.nanoTime() - giveUp > 0) {
                    throw new IllegalStateException((total - seen) + " messages never came");
                }
                for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
                    if (++seen > PER_SECOND * WARM_UP_SECONDS) {
                        took.add((System.nanoTime()
                                        - ByteBuffer.wrap(record.value()).getLong())
                                / 1e6);
                    }
                }
            }
        }
        return took;
    }
}
