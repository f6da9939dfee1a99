package dev.rideout.cli.drill.outbox;

import dev.rideout.testkit.KafkaServer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A topic of one partition, so that an offset is a place among all arrivals. */
final class KafkaBroker implements Broker, AutoCloseable {
    private final KafkaServer server;
    private final TopicPartition partition;
    private final KafkaConsumer<String, String> consumer;

    KafkaBroker(KafkaServer server, String topic) throws Exception {
        this.server = server;
        partition = new TopicPartition(topic, 0);
        // Quick to reconnect, since its own delay would count as the relay's.
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", server.bootstrapServers(),
                "reconnect.backoff.max.ms", "50",
                "retry.backoff.ms", "20",
                "retry.backoff.max.ms", "50");
        try (Admin admin = Admin.create(settings)) {
            admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all().get();
        }
        consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        consumer.assign(List.of(partition));
    }

    @Override
    public String description() {
        return "Kafka";
    }

    @Override
    public String topic() {
        return partition.topic();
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
        return consumer.endOffsets(List.of(partition)).get(partition);
    }

    @Override
    public List<String> arrivals() {
        long end = count();
        var ids = new ArrayList<String>();
        consumer.seek(partition, 0);
        new Waits(() -> false).until("the topic to be read", () -> {
            consumer.poll(Duration.ofMillis(100))
                    .forEach(record ->
                            ids.add(new String(record.headers().lastHeader("id").value(), StandardCharsets.UTF_8)));
            return consumer.position(partition) >= end;
        });
        return ids;
    }

    @Override
    public void close() {
        consumer.close();
    }
}
