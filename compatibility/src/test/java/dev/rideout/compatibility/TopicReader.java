package dev.rideout.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Creates topics, and keeps all that arrives in them, in each partition's order. */
final class TopicReader implements AutoCloseable {
    private static final int PARTITIONS = 3;

    /** The value is in hex. Only Connect writes the header {@code headers}, and it always does. */
    record Arrival(
            String id,
            String topic,
            int partition,
            String key,
            String type,
            String value,
            String headers,
            boolean byConnect) {}

    private final KafkaConsumer<byte[], byte[]> consumer;
    private final List<Arrival> arrivals = new ArrayList<>();

    TopicReader(String brokers, List<String> topics) throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", brokers))) {
            admin.createTopics(topics.stream()
                            .map(topic -> new NewTopic(topic, PARTITIONS, (short) 1))
                            .toList())
                    .all()
                    .get();
        }
        consumer = new KafkaConsumer<>(
                Map.of("bootstrap.servers", brokers, "auto.offset.reset", "earliest", "fetch.max.wait.ms", "50"),
                new ByteArrayDeserializer(),
                new ByteArrayDeserializer());
        consumer.assign(topics.stream()
                .flatMap(topic -> IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(topic, n)))
                .toList());
    }

    List<Arrival> arrivals() {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(20))) {
            arrivals.add(new Arrival(
                    header(record, "id"),
                    record.topic(),
                    record.partition(),
                    text(record.key()),
                    header(record, "type"),
                    record.value() == null ? null : HexFormat.of().formatHex(record.value()),
                    header(record, "headers"),
                    record.headers().lastHeader("headers") != null));
        }
        return List.copyOf(arrivals);
    }

    Set<String> allTopics() {
        return consumer.listTopics().keySet();
    }

    private static String header(ConsumerRecord<?, ?> record, String name) {
        Header header = record.headers().lastHeader(name);
        return header == null ? null : text(header.value());
    }

    private static String text(byte[] bytes) {
        return bytes == null ? null : new String(bytes, UTF_8);
    }

    @Override
    public void close() {
        consumer.close();
    }
}
