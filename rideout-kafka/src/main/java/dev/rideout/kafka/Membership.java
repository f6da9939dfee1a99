package dev.rideout.kafka;

import dev.rideout.Clock;
import dev.rideout.spi.Deadline;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;

/**
 * One Kafka consumer's partitions. All of it runs on the poll thread, which alone commits, and only for the lanes
 * listed here: so what a handler does after its partition was taken away commits nothing.
 */
final class Membership implements ConsumerRebalanceListener {
    private static final Duration BUSY_POLL = Duration.ofMillis(10);
    private static final Duration IDLE_POLL = Duration.ofMillis(100);
    private static final Duration LAST_COMMIT = Duration.ofSeconds(2);
    private static final Duration BETWEEN_COMMITS = Duration.ofMillis(50);

    private final Consumer<byte[], byte[]> consumer;
    private final Poller.Shared shared;
    private final boolean startsAtEarliest;
    private final Map<TopicPartition, Lane> lanes = new HashMap<>();
    private final Map<TopicPartition, OffsetAndMetadata> committed = new HashMap<>();
    private Deadline nextCommit = Deadline.after(Clock.system(), Duration.ZERO);
    private boolean committing;

    Membership(Consumer<byte[], byte[]> consumer, Poller.Shared shared, boolean startsAtEarliest) {
        this.consumer = consumer;
        this.shared = shared;
        this.startsAtEarliest = startsAtEarliest;
    }

    /** Never waits for a handler, so neither a slow one nor a backoff costs the partitions. */
    void poll() {
        // Worked out anew each time, since a rebalance forgets pauses.
        Map<Boolean, List<TopicPartition>> full = consumer.assignment().stream()
                .collect(Collectors.partitioningBy(partition -> lane(partition).isFull()));
        consumer.pause(full.getOrDefault(true, List.of()));
        consumer.resume(full.getOrDefault(false, List.of()));
        boolean busy = lanes.values().stream().anyMatch(Lane::isRunning);
        ConsumerRecords<byte[], byte[]> fetched = consumer.poll(busy ? BUSY_POLL : IDLE_POLL);
        fetched.partitions().forEach(partition -> lane(partition).add(fetched.records(partition)));
        commit();
    }

    private Lane lane(TopicPartition partition) {
        return lanes.computeIfAbsent(partition, unused -> new Lane(shared.settler(), shared.threads(), null));
    }

    private void commit() {
        if (committing || !nextCommit.passed()) {
            return;
        }
        Map<TopicPartition, OffsetAndMetadata> offsets = uncommitted(lanes.keySet());
        if (offsets.isEmpty()) {
            return;
        }
        committing = true;
        consumer.commitAsync(offsets, (unused, failure) -> {
            committing = false;
            nextCommit = Deadline.after(Clock.system(), failure == null ? BETWEEN_COMMITS : Duration.ofMillis(500));
            if (failure == null) {
                committed.putAll(offsets);
            } else if (failure instanceof ApiException
                    && !(failure instanceof RetriableException)
                    && !(failure instanceof RebalanceInProgressException)) {
                shared.notices()
                        .warn("Kafka refuses a commit, so records may come again: " + Notices.describe(failure));
            }
        });
    }

    private Map<TopicPartition, OffsetAndMetadata> uncommitted(Collection<TopicPartition> partitions) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (TopicPartition partition : partitions) {
            Lane lane = lanes.get(partition);
            OffsetAndMetadata settled = lane == null ? null : lane.settled();
            if (settled != null && !settled.equals(committed.get(partition))) {
                offsets.put(partition, settled);
            }
        }
        return offsets;
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        if (!startsAtEarliest) {
            // Until the start is committed, each new owner would start at a later end, and skip what came between.
            for (TopicPartition partition : partitions) {
                var start = new OffsetAndMetadata(consumer.position(partition));
                lanes.put(partition, new Lane(shared.settler(), shared.threads(), start));
            }
        }
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        // The group waits for this member no longer than the poll interval.
        Duration limit = shared.settings().pollInterval().dividedBy(4);
        handOver(partitions, Collections.min(List.of(shared.stopTimeout(), limit)));
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
        for (TopicPartition partition : partitions) {
            Lane lane = lanes.remove(partition);
            if (lane != null) {
                lane.stop();
            }
            committed.remove(partition);
        }
    }

    /** Gives running handlers the stop timeout, and commits what is settled. */
    void finish() {
        handOver(List.copyOf(lanes.keySet()), shared.stopTimeout());
    }

    void abandon() {
        onPartitionsLost(List.copyOf(lanes.keySet()));
    }

    private void handOver(Collection<TopicPartition> partitions, Duration patience) {
        List<Lane> leaving = partitions.stream().map(this::lane).toList();
        leaving.forEach(Lane::stop);
        Deadline end = Deadline.after(Clock.system(), patience);
        while (leaving.stream().anyMatch(Lane::isRunning) && !end.passed()) {
            LockSupport.parkNanos(BUSY_POLL.toNanos());
        }
        Map<TopicPartition, OffsetAndMetadata> offsets = uncommitted(partitions);
        try {
            if (!offsets.isEmpty()) {
                consumer.commitSync(offsets, LAST_COMMIT);
            }
        } catch (KafkaException e) {
            shared.notices().warn("A last commit failed, so some records will come again: " + Notices.describe(e));
        } finally {
            onPartitionsLost(partitions);
        }
    }
}
