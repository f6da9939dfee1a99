package dev.rideout.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.InstanceOfAssertFactories.type;

import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.outbox.DeadLetter;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.PermanentFailureException;
import dev.rideout.outbox.consume.Fingerprints;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Order, retries and commits, on a broker that stays up. */
class ConsumerTest extends ConsumerFixture {
    private static final Duration BRIEF = Duration.ofMillis(1);
    private static final Duration AGES = Duration.ofHours(1);

    @Test
    void aFailedRecordHoldsItsPartitionAndItsOffsetButNoOtherPartition() throws Exception {
        String topic = topic(3);
        put(topic, 0, "first", "backs off", "behind");
        put(topic, 1, "slow");
        CountDownLatch release = new CountDownLatch(1);
        start(builder(topic).policy(waits(5, BRIEF, AGES)), delivery -> {
            if (delivery.id().equals("backs off")) {
                throw new IllegalStateException();
            } else if (delivery.id().equals("slow")) {
                release.await();
            }
        });
        await().until(() -> attemptsOf("backs off").size() == 2 && seenIds().contains("slow"));

        // Its commit would have carried any offset that the others had by then.
        put(topic, 2, "free");
        awaitCommit(topic, 2, 1);

        assertThat(committed(topic, 0)).isEqualTo(1);
        assertThat(committed(topic, 1)).isZero();
        assertThat(attemptsOf("backs off")).containsExactly(1, 2);
        assertThat(seenIds()).doesNotContain("behind");
        release.countDown();
        awaitCommit(topic, 1, 1);
    }

    @Test
    void aBackoffAndAHandlerLongerThanThePollIntervalCauseNoRebalance() throws Exception {
        // A machine that stalls for the whole interval causes one too, so each further round allows for more.
        boolean calm = false;
        for (int millis = 1000; !calm && millis <= 16_000; millis *= 4) {
            calm = staysAMember(millis);
        }
        assertThat(calm).isTrue();
    }

    private boolean staysAMember(int pollMillis) throws Exception {
        seen.clear();
        String topic = topic(2);
        put(topic, 0, "backs off");
        put(topic, 1, "slow");
        Map<String, Object> settings = settings("admin");
        settings.putAll(Map.of("max.poll.interval.ms", pollMillis, "heartbeat.interval.ms", 100));
        CountDownLatch release = new CountDownLatch(1);
        Policy policy = waits(2, Duration.ofMillis(pollMillis + 700L));
        RetryingKafkaConsumer consumer = start(builder(settings, topic).policy(policy), delivery -> {
            if (delivery.id().equals("slow")) {
                release.await();
            } else if (attemptsOf("backs off").size() == 1) {
                throw new IllegalStateException();
            } else {
                release.countDown();
            }
        });
        try (consumer) {
            await().until(() -> !seen.isEmpty());
            List<String> before = members();
            awaitCommit(topic, 0, 1);
            awaitCommit(topic, 1, 1);
            return before.size() == 1 && members().equals(before) && seen.size() == 3;
        }
    }

    @Test
    void aSecondInstanceGetsOnePartitionAtItsFailedRecordAndTheOtherKeepsItsBackoff() throws Exception {
        String topic = topic(2);
        put(topic, 0, "done 0", "failed 0", "behind 0");
        put(topic, 1, "done 1", "failed 1", "behind 1");
        start(builder(topic).policy(waits(2, AGES)), delivery -> {
            if (delivery.id().startsWith("failed")) {
                throw new IllegalStateException();
            }
        });
        awaitEvents(Event.Retrying.class, 2);
        awaitCommit(topic, 0, 1);
        awaitCommit(topic, 1, 1);
        seen.clear();

        start(builder(topic), delivery -> {});

        await().until(() -> seen.size() >= 2);
        int moved = seenIds().contains("failed 0") ? 0 : 1;
        awaitCommit(topic, moved, 3);
        assertThat(seenIds()).containsExactly("failed " + moved, "behind " + moved);
        assertThat(attemptsOf("failed " + moved)).containsExactly(2);
        assertThat(committed(topic, 1 - moved)).isEqualTo(1);
    }

    @Test
    void theNewerGroupProtocolServesToo() throws Exception {
        String topic = topic(1);
        put(topic, 0, "a", "b");
        Map<String, Object> settings = settings("admin");
        settings.remove("session.timeout.ms");
        settings.put("group.protocol", "consumer");

        start(builder(settings, topic), delivery -> {});

        awaitCommit(topic, 0, 2);
        assertThat(seenIds()).startsWith("a").endsWith("b");
    }

    private List<String> members() throws Exception {
        return admin.describeConsumerGroups(List.of(group)).all().get().get(group).members().stream()
                .map(member -> member.consumerId())
                .toList();
    }

    @Test
    void unorderedThePartitionMovesOnAndALongWaitHoldsUpNoShortOne() throws Exception {
        String topic = topic(1);
        put(topic, 0, "hopeless", "fine");
        start(builder(topic).unordered().policy(waits(5, BRIEF, AGES)), delivery -> {
            if (delivery.id().equals("hopeless") || (delivery.id().equals("once") && delivery.attempt() == 1)) {
                throw new IllegalStateException();
            }
        });
        awaitEvents(Event.Retrying.class, 2);
        await().ignoreExceptions().until(() -> idsIn(own.retry(AGES)).size() == 1);
        await().ignoreExceptions()
                .until(() -> admin
                        .describeConsumerGroups(List.of(own.copiesGroup()))
                        .all()
                        .get()
                        .get(own.copiesGroup())
                        .members()
                        .stream()
                        .flatMap(member -> member.assignment().topicPartitions().stream())
                        .anyMatch(partition -> partition.topic().equals(own.retry(AGES))));

        put(topic, 0, "once");

        await().until(() -> attemptsOf("once").equals(List.of(1, 2)));
        awaitCommit(topic, 0, 3);
        assertThat(attemptsOf("hopeless")).containsExactly(1, 2);
        assertThat(attemptsOf("fine")).containsExactly(1);
        assertThat(seen).map(Delivery::topic).containsOnly(topic);
    }

    @Test
    void anOutageOfTheHandlersDependencyUsesNoAttemptAndMakesNoDeadLetter() throws Exception {
        String topic = topic(1);
        put(topic, 0, "a", "b", "c");
        AtomicBoolean down = new AtomicBoolean(true);
        Policy policy = Policy.of(Map.of(
                "max-attempts", "1", "open-after-failures", "1", "open-after", "0s", "reconnect.max-delay", "25ms"));
        start(builder(topic).unordered().policy(policy), delivery -> {
            if (down.get()) {
                // The second is how a handler's own producer fails.
                throw seen.size() == 1 ? new ConnectException() : new ExecutionException(new TimeoutException());
            }
        });
        await().until(() ->
                Stream.of("a", "b", "c").allMatch(id -> attemptsOf(id).size() >= 4));
        assertThat(committed(topic, 0)).isZero();

        down.set(false);

        awaitCommit(topic, 0, 3);
        assertThat(seen).map(Delivery::attempt).containsOnly(1);
        assertThat(dead.list(10)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRecordThatTimesOutWhileOthersSucceedIsParked(boolean ordered) throws Exception {
        String topic = topic(2);
        put(topic, 0, "bad", "behind");
        var builder = builder(topic).policy(waits(2, BRIEF));
        start(ordered ? builder : builder.unordered(), delivery -> {
            if (delivery.id().equals("bad")) {
                throw new SocketTimeoutException();
            }
        });

        await().until(() -> {
            put(topic, ordered ? 1 : 0, "healthy");
            return events.stream().anyMatch(Event.Parked.class::isInstance)
                    && seenIds().contains("behind");
        });

        assertThat(dead.list(10)).singleElement().returns("bad", DeadLetter::id).returns(2, DeadLetter::attempts);
    }

    @Test
    void decorrelatedJitterGrowsFromTheWaitThatARetryTopicKept() throws Exception {
        String topic = topic(1);
        String retries = Broker.create(own.retry(BRIEF), 1, Map.of());
        List<Header> waitedAnHour = List.of(
                header("rideout-attempts", bytes("1")),
                header("rideout-wait", bytes("3600000")),
                header("rideout-time", bytes("0")));
        put(new ProducerRecord<>(retries, 0, bytes("k"), bytes("v"), waitedAnHour));
        Policy policy = Policy.of(Map.of("jitter", "decorrelated", "initial-delay", "1ms", "max-delay", "10h"));

        start(builder(topic).unordered().policy(policy), delivery -> {
            throw new IllegalStateException();
        });

        awaitEvents(Event.Retrying.class, 1);
        assertThat(events)
                .filteredOn(Event.Retrying.class::isInstance)
                .first(type(Event.Retrying.class))
                .satisfies(retry -> assertThat(retry.delay()).isGreaterThan(Duration.ofMillis(3)));
    }

    @Test
    void anOperatorParksTheRecordsThatBlockTheirPartitions() throws Exception {
        String topic = topic(2);
        put(topic, 0, "backs off", "behind 0");
        put(topic, 1, "hangs", "behind 1");
        start(builder(topic).policy(waits(5, AGES)), delivery -> {
            if (delivery.id().equals("hangs")) {
                new CountDownLatch(1).await();
            } else if (delivery.id().equals("backs off")) {
                throw new IllegalStateException();
            }
        });
        await().until(() -> seen.size() == 2);
        KafkaDeadLetters letters = KafkaDeadLetters.of(settings("admin"), group);
        assertThatThrownBy(() -> letters.park("behind 0")).hasMessageContaining("no record with the id");

        assertThat(letters.park("backs off")).isEqualTo(KafkaDeadLetters.Parked.YES);
        assertThat(letters.park(topic, 1)).isEqualTo(KafkaDeadLetters.Parked.YES);

        awaitCommit(topic, 0, 2);
        awaitCommit(topic, 1, 2);
        assertThat(dead.list(10)).map(DeadLetter::id).containsExactly("backs off", "hangs");
        assertThat(seenIds()).hasSize(4).doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theNextOwnerWaitsForAHandlerThatOutlivesItsConsumer(boolean classic) throws Exception {
        String topic = topic(2);
        put(topic, 0, "slow", "later");
        Map<String, Object> settings = settings("admin");
        if (!classic) {
            settings.remove("session.timeout.ms");
            settings.put("group.protocol", "consumer");
        }
        Semaphore release = new Semaphore(0);
        RetryingKafkaConsumer first = start(
                builder(settings, topic).stopTimeout(Duration.ZERO), delivery -> release.acquireUninterruptibly());
        await().until(() -> seen.size() == 1);
        CompletableFuture<Void> closing = CompletableFuture.runAsync(first::close);
        start(builder(settings, topic), delivery -> {});
        try {
            await().until(() -> checkpoint(topic).state() == Checkpoint.State.LEAVING);
            put(topic, 1, "free");
            awaitCommit(topic, 1, 1);
            long beat = checkpoint(topic).beat();
            await().until(() -> checkpoint(topic).beat() > beat);
            assertThat(seenIds()).containsExactly("slow", "free");
        } finally {
            release.release();
        }

        awaitCommit(topic, 0, 2);
        assertThat(seenIds()).containsExactly("slow", "free", "later");
        closing.join();
    }

    private Checkpoint checkpoint(String topic) throws Exception {
        return Checkpoint.parse(admin.listConsumerGroupOffsets(group)
                .partitionsToOffsetAndMetadata()
                .get()
                .get(new TopicPartition(topic, 0))
                .metadata());
    }

    @Test
    void theInboxIsToldWhichRecordsWithOneIdAreTheSame() throws Exception {
        String topic = topic(1);
        Header ours = header("id", bytes(UUID.randomUUID().toString()));
        Header theirs = header("id", bytes("42"));
        List<List<Header>> sameValue = List.of(
                List.of(ours, header("traceparent", bytes("1"))),
                // Debezium's router writes that message so.
                List.of(ours, header("type", null), header("headers", bytes("{\"traceparent\":\"1\"}"))),
                List.of(ours, header("type", bytes("Paid"))),
                List.of(theirs, header("event", bytes("paid"))),
                List.of(theirs, header("event", bytes("paid"))),
                List.of(theirs, header("event", bytes("shipped"))));
        for (List<Header> headers : sameValue) {
            put(new ProducerRecord<>(topic, 0, bytes("k"), bytes("v"), headers));
        }
        put(new ProducerRecord<>(topic, 0, bytes("k"), bytes("other"), List.of(ours)));
        for (Header id : List.of(theirs, ours)) {
            put(new ProducerRecord<>(topic, 0, bytes("k"), new byte[0], List.of(id)));
            put(new ProducerRecord<byte[], byte[]>(topic, 0, bytes("k"), null, List.of(id)));
        }
        List<String> prints = new CopyOnWriteArrayList<>();

        start(builder(topic), delivery -> prints.add(HexFormat.of().formatHex(Fingerprints.of(delivery.id()))));

        awaitCommit(topic, 0, 11);
        assertThat(prints).map(prints::indexOf).containsExactly(0, 0, 2, 3, 3, 5, 6, 7, 8, 9, 9);
        assertThat(seenIds()).allMatch(id -> Fingerprints.of(id) == null);
    }

    @Test
    void aRecordWaitsUncommittedUntilItsDeadLetterOrRetryCanBeWritten() throws Exception {
        String topic = topic(3);
        Broker.allow("app", AclOperation.READ, topic);
        Broker.allow("app", AclOperation.READ, ResourceType.GROUP, group);
        Broker.allow("app", AclOperation.WRITE, group);
        put(topic, 0, "poison");
        put(topic, 1, "retried");
        start(builder(settings("app"), topic).unordered().policy(waits(2, AGES)), delivery -> {
            if (!delivery.id().equals("free")) {
                throw delivery.id().equals("poison")
                        ? new PermanentFailureException("no")
                        : new IllegalStateException();
            }
        });
        for (String missing : List.of(own.dead(), own.retry(AGES))) {
            await().until(() -> events.stream()
                    .anyMatch(event -> event instanceof Event.Unroutable waits
                            && waits.reason()
                                    .contains("doesn't allow this user to find or create the topic " + missing)));
        }
        put(topic, 2, "free");
        awaitCommit(topic, 2, 1);
        assertThat(committed(topic, 0)).isZero();
        assertThat(committed(topic, 1)).isZero();

        Broker.create(own.dead(), 1, Map.of());
        awaitCommit(topic, 0, 1);

        assertThat(idsIn(own.dead())).containsExactly("poison");
        assertThat(attemptsOf("poison")).containsExactly(1);
        assertThat(committed(topic, 1)).isZero();
    }

    @Test
    void aGroupThatStartsAtTheEndKeepsThatStart() throws Exception {
        String topic = topic(1);
        put(topic, 0, "old");
        Map<String, Object> settings = settings("admin");
        settings.put("auto.offset.reset", "latest");
        RetryingKafkaConsumer first = start(builder(settings, topic), delivery -> {});
        awaitCommit(topic, 0, 1);
        first.close();

        put(topic, 0, "between");
        start(builder(settings, topic), delivery -> {});

        await().untilAsserted(() -> assertThat(seenIds()).containsExactly("between"));
    }

    @Test
    void theManualsExampleRuns() throws Exception {
        String topic = topic(1);
        put(topic, 0, "placed");
        Map<String, Object> settings = settings("admin");
        List<String> shipped = new CopyOnWriteArrayList<>();

        // docs:begin kafka-consumer
        RetryingKafkaConsumer consumer = RetryingKafkaConsumer.builder(settings, group)
                .topics(topic)
                .policy(Policy.builder().maxAttempts(5).build())
                .start(delivery -> shipped.add(delivery.text()));
        // docs:end

        try (consumer) {
            await().until(() -> shipped.contains("placed"));
        }
    }
}
