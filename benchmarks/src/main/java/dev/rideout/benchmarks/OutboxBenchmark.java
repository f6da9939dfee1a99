package dev.rideout.benchmarks;

import dev.rideout.outbox.Message;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** What adding a message costs, how fast a backlog drains to Kafka, and how long a message takes when there is none. */
public final class OutboxBenchmark {
    private static final int MESSAGES = 100_000;
    private static final int KEYS = 1000;
    private static final int HOT_MESSAGES = 10_000;
    private static final int PER_SECOND = 200;
    private static final int WARM_UP_SECONDS = 15;
    private static final int SECONDS = 10;

    private OutboxBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        try (Stage stage = new Stage();
                DebeziumContender peer = new DebeziumContender()) {
            Contender relay = new RelayContender();
            Callable<Round> ours = () -> relay.drain(stage, MESSAGES, KEYS);
            Callable<Round> theirs = () -> peer.drain(stage, MESSAGES, KEYS);
            new Comparison(Duration.ofSeconds(75), 7).print("drain / Debezium Engine", 1.5, ours, theirs);
            Contender wide = new RelayContender(subscription -> subscription.maxInFlight(DebeziumContender.BATCH));
            new Comparison(Duration.ZERO, 5)
                    .print(
                            "drain / Debezium Engine, as many in flight",
                            1.5,
                            () -> wide.drain(stage, MESSAGES, KEYS),
                            theirs);
            new Comparison(Duration.ZERO, 3)
                    .print("drain / bare producer", 0, ours, () -> BareProducer.send(stage, 2 * MESSAGES, KEYS));
            new Comparison(Duration.ZERO, 1)
                    .print(
                            "one key / Debezium Engine",
                            0,
                            () -> relay.drain(stage, HOT_MESSAGES, 1),
                            () -> peer.drain(stage, HOT_MESSAGES, 1));
            for (Contender contender : List.of(relay, peer)) {
                printLatency(stage, contender);
            }
        }
        for (Databases database : Databases.values()) {
            Adding.compare(database);
        }
    }

    private static void printLatency(Stage stage, Contender contender) throws Exception {
        String row = "latency at " + PER_SECOND + " a second, " + contender.name();
        if (Comparison.wanted(row)) {
            Samples took = latency(stage, contender);
            System.out.printf(
                    Locale.ROOT,
                    "%-52s median %.1f ms, 99th percentile %.1f ms%n",
                    row,
                    took.quantile(0.5),
                    took.quantile(0.99));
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
