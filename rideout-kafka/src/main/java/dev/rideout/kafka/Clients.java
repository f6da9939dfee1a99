package dev.rideout.kafka;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** A producer and an admin client, which are made and replaced together. */
record Clients(
        Producer<byte[], byte[]> producer,
        Admin admin,
        Topics topics,
        Splits splits,
        PartitionWatch partitions,
        long born) {
    /** May block, on name resolution or a login service. */
    static Clients create(ClientSettings settings, ScheduledExecutorService timer) {
        Admin admin = Admin.create(settings.forAdmin());
        try {
            Producer<byte[], byte[]> producer = new KafkaProducer<>(settings.forProducer());
            return new Clients(
                    producer,
                    admin,
                    new Topics(producer, admin, timer, settings.timeout()),
                    new Splits(),
                    new PartitionWatch(producer),
                    System.nanoTime());
        } catch (RuntimeException e) {
            admin.close(Duration.ZERO);
            throw e;
        }
    }

    boolean isOlderThan(Duration age) {
        return System.nanoTime() - born > age.toNanos();
    }

    void countSplits() {
        producer.metrics().forEach((name, metric) -> {
            if (name.name().equals("batch-split-total") && metric.metricValue() instanceof Number total) {
                splits.observe(total.doubleValue());
            }
        });
    }

    boolean isDisconnected() {
        return isDisconnected(producer.metrics());
    }

    static boolean isDisconnected(Map<MetricName, ? extends Metric> metrics) {
        return metrics.entrySet().stream()
                .filter(metric -> metric.getKey().name().equals("connection-count"))
                .anyMatch(metric -> metric.getValue().metricValue() instanceof Number count && count.intValue() == 0);
    }

    /** Waits for the answer, which is empty if Kafka has no such topic. */
    static Optional<TopicDescription> describe(Admin admin, String topic)
            throws ExecutionException, InterruptedException {
        try {
            return Optional.ofNullable(
                    admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic));
        } catch (ExecutionException e) {
            if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Someone else may be doing the same. */
    static void createTopic(Admin admin, NewTopic topic) throws ExecutionException, InterruptedException {
        try {
            admin.createTopics(List.of(topic)).all().get();
        } catch (ExecutionException e) {
            if (!(e.getCause() instanceof TopicExistsException)) {
                throw e;
            }
        }
    }

    @SuppressWarnings("deprecation") // Clients before 4.1 lack its replacement, and Spring Boot 3.5 brings 3.9.
    static void close(Consumer<?, ?> consumer, Duration grace) {
        consumer.close(grace);
    }

    /** May block for longer than the grace, which is the time that records under way get. */
    void close(Duration grace) {
        try {
            producer.close(grace);
        } finally {
            admin.close(Duration.ZERO);
        }
    }
}
