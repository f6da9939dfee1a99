package dev.rideout.cli.drill.outbox;

import dev.rideout.kafka.KafkaDeadLetters;
import dev.rideout.outbox.DeadLetterQueue;
import dev.rideout.testkit.KafkaServer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A topic. Only if it has one partition is an offset a place among all arrivals. */
final class KafkaBroker implements ConsumedBroker, AutoCloseable {
    private final KafkaServer server;
    private final String topic;
    private final List<TopicPartition> partitions;
    private final KafkaConsumer<String, String> consumer;

    KafkaBroker(KafkaServer server, String topic, int partitionCount) throws Exception {
        this.server = server;
        this.topic = topic;
        partitions = IntStream.range(0, partitionCount)
                .mapToObj(number -> new TopicPartition(topic, number))
                .toList();
        // Quick to reconnect, since its own delay would count as the relay's.
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", server.bootstrapServers(),
                "reconnect.backoff.max.ms", "50",
                "retry.backoff.ms", "20",
                "retry.backoff.max.ms", "50");
        try (Admin admin = Admin.create(settings)) {
            admin.createTopics(List.of(new NewTopic(topic, partitionCount, (short) 1)))
                    .all()
                    .get();
        }
        // It never joins the group or commits: it only asks for the group's offsets.
        var reading = new HashMap<>(settings);
        reading.putAll(Map.of("group.id", ShippingMain.NAME, "enable.auto.commit", "false"));
        consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer());
    }

    @Override
    public String description() {
        return "Kafka";
    }

    @Override
    public String topic() {
        return topic;
    }

    @Override
    public Map<String, Object> destination() {
        return Map.of("kafka", Map.of("bootstrap.servers", server.bootstrapServers()));
    }

    @Override
    public Killable process() {
        return Killable.of(server);
    }

    @Override
    public void freeze() {
        server.freeze();
    }

    @Override
    public void thaw() {
        server.thaw();
    }

    @Override
    public long count() {
        return consumer.endOffsets(partitions).values().stream()
                .mapToLong(Long::longValue)
                .sum();
    }

    @Override
    public List<String> arrivals() {
        long end = count();
        var ids = new ArrayList<String>();
        consumer.assign(partitions);
        partitions.forEach(partition -> consumer.seek(partition, 0));
        new Waits(() -> false).until("the topic to be read", () -> {
            consumer.poll(Duration.ofMillis(100))
                    .forEach(record ->
                            ids.add(new String(record.headers().lastHeader("id").value(), StandardCharsets.UTF_8)));
            return partitions.stream().mapToLong(consumer::position).sum() >= end;
        });
        return ids;
    }

    @Override
    public String address() {
        return server.bootstrapServers();
    }

    @Override
    public boolean isConsumed() {
        long committed = consumer.committed(Set.copyOf(partitions)).values().stream()
                .filter(Objects::nonNull)
                .mapToLong(OffsetAndMetadata::offset)
                .sum();
        return committed == count();
    }

    @Override
    public DeadLetterQueue deadLetters() {
        return KafkaDeadLetters.of(Map.of("bootstrap.servers", address()), ShippingMain.NAME);
    }

    @Override
    public void close() {
        consumer.close();
    }
}
