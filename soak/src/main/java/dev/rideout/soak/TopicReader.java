package dev.rideout.soak;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Reads what reached Kafka, with Kafka's own consumer. Each lane has a topic of one partition. */
final class TopicReader implements AutoCloseable {
    private final Map<String, Mail> mail;
    private final KafkaConsumer<String, String> consumer;

    TopicReader(String brokers, Map<String, Mail> mailByTopic) {
        mail = mailByTopic;
        consumer = new KafkaConsumer<>(
                Map.of("bootstrap.servers", brokers, "auto.offset.reset", "earliest", "fetch.min.bytes", "65536"),
                new StringDeserializer(),
                new StringDeserializer());
        consumer.assign(mail.keySet().stream()
                .map(topic -> new TopicPartition(topic, 0))
                .toList());
    }

    void step() {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(200))) {
            Objects.requireNonNull(mail.get(record.topic())).arrived(Mail.KAFKA, record.key(), record.value());
        }
    }

    void readToTheEnd() throws InterruptedException {
        Map<TopicPartition, Long> ends = consumer.endOffsets(consumer.assignment());
        boolean reached = Crew.await(Crew.PATIENCE, () -> {
            step();
            return ends.entrySet().stream().allMatch(end -> consumer.position(end.getKey()) >= end.getValue());
        });
        if (!reached) {
            throw new IllegalStateException("Kafka's topics could not be read to their ends: " + ends);
        }
    }

    @Override
    public void close() {
        consumer.close();
    }
}
