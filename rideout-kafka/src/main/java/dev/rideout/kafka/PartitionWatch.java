package dev.rideout.kafka;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;

/**
 * Tells a partition that is away from a cluster that is, for one producer. To a partition that is away only one record
 * at a time is let through, so that its records fill neither the producer's buffer nor the relay's places.
 */
final class PartitionWatch {
    /** Stands for wherever the producer puts a topic's records that have no key. */
    private static final int ANY = -1;

    private static final long QUIET = Duration.ofSeconds(1).toNanos();
    private static final int MOST_REMEMBERED = 10_000;

    private final Producer<byte[], byte[]> producer;
    private final Map<TopicPartition, Long> lastWrites = new ConcurrentHashMap<>();

    /** Each with the attempt that will show when it is back. */
    private final Map<TopicPartition, Attempt> away = new ConcurrentHashMap<>();

    private volatile long lastWrite = System.nanoTime() - QUIET;

    PartitionWatch(Producer<byte[], byte[]> producer) {
        this.producer = producer;
    }

    void written(Attempt attempt, RecordMetadata where) {
        long now = System.nanoTime();
        var partition = new TopicPartition(attempt.topic, attempt.key == null ? ANY : where.partition());
        if (lastWrites.size() >= MOST_REMEMBERED) {
            lastWrites.clear();
        }
        lastWrites.put(partition, now);
        lastWrite = now;
        away.remove(partition);
    }

    /** Whether the attempt may go to the producer. */
    boolean admits(Attempt attempt) {
        if (away.isEmpty()) {
            return true;
        }
        Attempt trying = away.computeIfPresent(
                partitionOf(attempt, partitions(attempt)), (partition, last) -> last.hasEnded() ? attempt : last);
        return trying == null || trying.equals(attempt);
    }

    /**
     * Judges an attempt that is overdue. Its partition is away if nothing reaches it, and either others are reached or
     * the brokers say that it lacks a leader or replicas.
     */
    boolean findsAway(Attempt attempt) {
        long now = System.nanoTime();
        List<PartitionInfo> partitions = partitions(attempt);
        TopicPartition partition = partitionOf(attempt, partitions);
        boolean othersReached = lastWrite - attempt.began > (now - attempt.began) / 2;
        boolean impaired = partitions.stream()
                .filter(each -> partition.partition() == ANY || each.partition() == partition.partition())
                .anyMatch(each -> each.leader() == null || each.inSyncReplicas().length < each.replicas().length);
        if (!othersReached && !impaired) {
            return false;
        }
        if (now - lastWrites.getOrDefault(partition, now - QUIET) >= QUIET && away.size() < MOST_REMEMBERED) {
            away.merge(partition, attempt, (last, unused) -> last.hasEnded() ? attempt : last);
        }
        return true;
    }

    private List<PartitionInfo> partitions(Attempt attempt) {
        try {
            return producer.partitionsFor(attempt.topic);
        } catch (RuntimeException unknown) {
            return List.of();
        }
    }

    /** Where Kafka's default partitioner puts it. No other is allowed. */
    private static TopicPartition partitionOf(Attempt attempt, List<PartitionInfo> partitions) {
        byte[] key = attempt.key;
        return new TopicPartition(
                attempt.topic,
                key == null || partitions.isEmpty() ? ANY : Utils.toPositive(Utils.murmur2(key)) % partitions.size());
    }
}
