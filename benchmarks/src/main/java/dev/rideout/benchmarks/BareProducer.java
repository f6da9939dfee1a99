package dev.rideout.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The same records from memory, with no database and no wait for a key's last record: what no relay can beat. */
final class BareProducer {
    /** Those of the Kafka destination that bear on speed. */
    private static final Map<String, Object> SETTINGS =
            Map.of("acks", "all", "linger.ms", 0, "batch.size", 65_536, "max.in.flight.requests.per.connection", 2);

    private BareProducer() {}

    static Round send(Stage stage, int messages, int keys) throws Exception {
        Map<String, Object> settings = new HashMap<>(stage.kafkaSettings());
        settings.putAll(SETTINGS);
        String topic = stage.topic();
        byte[] payload = new byte[Stage.PAYLOAD_BYTES];
        byte[] id = UUID.randomUUID().toString().getBytes(UTF_8);
        byte[] type = "Event".getBytes(UTF_8);
        Acks acks = new Acks(messages);
        return acks.time(() -> {
            Producer<byte[], byte[]> producer =
                    new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
            for (int n = 0; n < messages; n++) {
                var record = new ProducerRecord<>(topic, ("key-" + n % keys).getBytes(UTF_8), payload);
                record.headers().add("id", id).add("type", type);
                var unused = producer.send(record, (written, failure) -> {
                    if (failure == null) {
                        acks.count();
                    }
                });
            }
            return producer;
        });
    }
}
