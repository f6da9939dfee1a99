package dev.rideout.kafka;

import static dev.rideout.kafka.DestinationFixture.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.outbox.consume.Attempts;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetCommitCallback;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Rebalances at chosen moments, which takes Kafka's mock of a consumer. */
class MembershipTest {
    private static final TopicPartition PARTITION = new TopicPartition("orders", 0);

    private final Semaphore results = new Semaphore(0);
    private final List<String> steps = new CopyOnWriteArrayList<>();
    private final List<Long> commits = new ArrayList<>();
    private final List<Thread> lanes = new ArrayList<>();
    private final MockConsumer<byte[], byte[]> consumer = new MockConsumer<>("earliest") {
        @Override
        public synchronized void commitAsync(
                Map<TopicPartition, OffsetAndMetadata> offsets, OffsetCommitCallback callback) {
            offsets.values().forEach(offset -> commits.add(offset.offset()));
            super.commitAsync(offsets, callback);
        }
    };
    private final Attempts attempts = new Attempts(
            "group",
            delivery -> {
                steps.add("begin");
                results.acquire();
                steps.add("end");
            },
            Policy.defaults(),
            List.of());
    private final Membership member = member();

    private Membership member() {
        var settings = new ConsumerSettings(Map.of("bootstrap.servers", "127.0.0.1:1"));
        var topics = new GroupTopics("group");
        var writer = new CopyWriter(settings.writing(), topics, warning -> {});
        var notices = new Notices("group", Policy.defaults(), List.of());
        var settler = new Settler(attempts, writer, topics, notices, true);
        Executor threads = work -> {
            lanes.add(new Thread(work));
            lanes.get(lanes.size() - 1).start();
        };
        var shared = new Poller.Shared(
                settings, topics, settler, writer, notices, threads, Duration.ZERO, new CountDownLatch(1));
        return new Membership(consumer, shared, true);
    }

    @AfterEach
    void stop() {
        member.abandon();
        attempts.close();
    }

    private void assignAndFetch(int records, int size) {
        consumer.assign(List.of(PARTITION));
        consumer.seek(PARTITION, 0);
        member.onPartitionsAssigned(List.of(PARTITION));
        for (int offset = 0; offset < records; offset++) {
            consumer.addRecord(new ConsumerRecord<>(
                    "orders",
                    0,
                    offset,
                    0L,
                    TimestampType.CREATE_TIME,
                    1,
                    size,
                    new byte[1],
                    new byte[size],
                    new RecordHeaders(),
                    Optional.empty()));
        }
        member.poll();
    }

    private void revoke() {
        member.onPartitionsRevoked(List.of(PARTITION));
        consumer.unsubscribe();
    }

    @Test
    void aHandlerThatOutlivesItsPartitionCommitsNothingAndStartsNothing() throws Exception {
        assignAndFetch(3, 1);
        results.release();
        await().until(() -> steps.size() == 3);

        revoke();
        results.release(2);
        lanes.get(0).join();
        member.finish();

        assertThat(commits).containsOnly(1L);
        assertThat(steps).hasSize(4);
    }

    @Test
    void aPartitionThatComesBackWaitsForItsOldHandler() {
        assignAndFetch(1, 1);
        await().until(() -> steps.size() == 1);
        revoke();

        assignAndFetch(1, 1);
        await().until(() -> lanes.get(1).getState() == Thread.State.TIMED_WAITING);
        results.release(2);

        await().untilAsserted(() -> assertThat(steps).containsExactly("begin", "end", "begin", "end"));
    }

    @Test
    void aFullPartitionIsPausedAlsoAfterARebalanceAndResumedWhenThereIsRoom() {
        assignAndFetch(1000, 1);
        member.poll();
        assertThat(consumer.paused()).containsExactly(PARTITION);

        consumer.resume(List.of(PARTITION));
        member.onPartitionsAssigned(List.of());
        member.poll();
        assertThat(consumer.paused()).containsExactly(PARTITION);

        results.release();
        await().until(() -> {
            member.poll();
            return consumer.paused().isEmpty();
        });
    }

    @Test
    void aFewLargeRecordsFillAPartitionToo() {
        assignAndFetch(2, 600_000);
        member.poll();

        assertThat(consumer.paused()).containsExactly(PARTITION);
    }
}
