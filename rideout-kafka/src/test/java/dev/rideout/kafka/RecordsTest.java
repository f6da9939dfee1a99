package dev.rideout.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.Outcome.Delivered;
import dev.rideout.outbox.Outcome.Failed;
import dev.rideout.outbox.Outcome.Unroutable;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of one message or one topic while the broker is up. */
class RecordsTest extends DestinationFixture {
    /** Long enough for messages that are sent together to share a batch. */
    private static final int LINGER = 100;

    @Test
    void aUsersHeadersCannotReplaceOurs() throws Exception {
        String topic = topic();
        Map<String, String> headers = Map.of("id", "theirs", "type", "theirs", "a b", "kept");

        deliver(start(Map.of()), new Delivery("ours", topic, "k", "T", headers, new byte[0], Instant.EPOCH, 1));

        assertThat(Broker.read(topic).get(0).headers())
                .map(header -> header.key() + "=" + new String(header.value(), UTF_8))
                .containsExactly("id=ours", "type=T", "a b=kept");
    }

    @Test
    void aKeyLandsOnThePartitionWhereAnyProducerPutsIt() throws Exception {
        String topic = Broker.create(Broker.newTopic(), 5, Map.of());
        var messages = IntStream.range(0, 20)
                .mapToObj(i -> message(topic, "clé " + i, 1))
                .toList();

        assertThat(attemptAll(start(Map.of()), messages)).containsOnly(new Delivered());

        var bytes = new ByteArraySerializer();
        try (var plain = new KafkaProducer<>(Broker.settings("app"), bytes, bytes)) {
            var records = Broker.read(topic);
            assertThat(records).hasSize(20);
            for (var record : records) {
                var twin = plain.send(new ProducerRecord<>(topic, record.key(), record.value()));
                assertThat(record.partition()).isEqualTo(twin.get().partition());
            }
        }
    }

    @Test
    void aRecordOverTheProducersLimitFailsForGood() throws Exception {
        String topic = topic();
        var messages = List.of(message(topic, "a", 6000), message(topic, "b", 10));

        List<Outcome> outcomes = attemptAll(start(Map.of("max.request.size", 5000)), messages);

        assertPermanent(outcomes.get(0), "max.request.size");
        assertThat(idsIn(topic)).containsExactly(messages.get(1).id());
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip"})
    void aRecordOverTheTopicsLimitFailsForGoodAndSparesItsBatch(String compression) throws Exception {
        String topic = topic(Map.of("max.message.bytes", "2000"));
        KafkaDestination kafka = start(Map.of("linger.ms", LINGER, "compression.type", compression));
        // The smallest possible neighbours are those that a split is likeliest to leave beside the large record.
        var messages = List.of(message(topic, "", 0), message(topic, "large", 3000), message(topic, null, 0));
        new Random(1).nextBytes(messages.get(1).payload());

        List<Outcome> outcomes = attemptAll(kafka, messages);

        assertPermanent(outcomes.get(1), "max.message.bytes");
        assertThat(List.of(outcomes.get(0), outcomes.get(2))).containsOnly(new Delivered());
        assertThat(idsIn(topic))
                .containsExactlyInAnyOrder(messages.get(0).id(), messages.get(2).id());
        assertThat(census.made).hasValue(1);
    }

    @Test
    void anInvalidRecordFailsForGoodAndSparesItsBatch() throws Exception {
        String topic = topic(Map.of("cleanup.policy", "compact"));
        var messages = List.of(message(topic, "a", 1), message(topic, null, 1), message(topic, "b", 1));

        List<Outcome> outcomes = attemptAll(start(Map.of("linger.ms", LINGER)), messages);

        assertPermanent(outcomes.get(1), "compacted");
        assertThat(List.of(outcomes.get(0), outcomes.get(2))).containsOnly(new Delivered());
        assertThat(idsIn(topic))
                .containsExactlyInAnyOrder(messages.get(0).id(), messages.get(2).id());
    }

    @Test
    void aKeyOrHeaderThatKafkaCannotTakeFailsAlone() throws Exception {
        String topic = topic();
        var messages = List.of(
                message(topic, "half \ud800", 1),
                withHeader(topic, "h", "half \ud800"),
                withHeader(topic, "h", "x".repeat(6000)),
                message(topic, "k".repeat(6000), 1),
                message(topic, "whole \ud83d\ude00", 1));

        List<Outcome> outcomes = attemptAll(start(Map.of("max.request.size", 5000)), messages);

        outcomes.subList(0, 2).forEach(outcome -> assertPermanent(outcome, "surrogate"));
        outcomes.subList(2, 4).forEach(outcome -> assertPermanent(outcome, "max.request.size"));
        assertThat(idsIn(topic)).containsExactly(messages.get(4).id());
    }

    @Test
    void aTombstoneHasNoValueAndAnEmptyMessageHasOne() throws Exception {
        String topic = topic(Map.of("cleanup.policy", "compact"));
        KafkaDestination kafka = start(Map.of());

        deliver(kafka, message(topic, "k", 0));
        deliver(kafka, withHeader(topic, "rideout-tombstone", "true"));

        var records = Broker.read(topic);
        assertThat(records.get(0).value()).isEmpty();
        assertThat(records.get(1).value()).isNull();
    }

    private static Delivery withHeader(String topic, String name, String value) {
        return new Delivery("id", topic, "k", null, Map.of(name, value), new byte[0], Instant.EPOCH, 1);
    }

    @Test
    void aClockThatTheTopicRefusesParksNothing() throws Exception {
        String topic = topic(Map.of("message.timestamp.before.max.ms", "1"));
        KafkaDestination kafka = start(Map.of("linger.ms", LINGER));

        assertThat(attempt(kafka, topic)).isInstanceOf(Unroutable.class);
        assertThat(attemptAll(kafka, List.of(message(topic, "a", 1), message(topic, "b", 1))))
                .hasOnlyElementsOfType(Unroutable.class);
    }

    @Test
    void anInvalidTopicNameFailsForGood() {
        KafkaDestination kafka = start(Map.of());

        for (String name : List.of("", "..", "two words", "größe", "x".repeat(250))) {
            assertPermanent(attempt(kafka, name), "name");
        }
    }

    @Test
    void aMissingTopicIsUnroutableUntilItExistsAndHoldsUpNoOther() throws Exception {
        String present = topic();
        String missing = Broker.newTopic();
        KafkaDestination kafka = start(Map.of());

        var waiting = send(kafka, message(missing, "a", 1));

        assertThat(attempt(kafka, present)).isEqualTo(new Delivered());
        assertThat(waiting.join()).isEqualTo(new Unroutable("Kafka has no such topic"));
        assertThat(attempt(kafka, missing)).isEqualTo(waiting.join());
        assertThat(census.offered).as("records that the producer saw").hasValue(1);
        Broker.create(missing, 1, Map.of());
        assertThat(attempt(kafka, missing)).isEqualTo(new Delivered());
        assertThat(census.made).hasValue(1);
    }

    @Test
    void aBrokerThatCreatesTopicsOnDemandIsAskedTo() {
        Delivery message = message(Broker.newTopic(), "a", 1);

        deliver(start("admin", Broker.PATIENCE, Map.of()), message);

        assertThat(idsIn(message.topic())).containsExactly(message.id());
    }

    @Test
    void aTopicThatIsDeletedIsUnroutableAndNoOutage() throws Exception {
        String topic = topic();
        KafkaDestination kafka = start(Map.of());
        assertThat(attempt(kafka, topic)).isEqualTo(new Delivered());

        Broker.delete(topic);

        await().until(() -> !(attempt(kafka, topic) instanceof Delivered));
        assertThat(attempt(kafka, topic)).isInstanceOf(Unroutable.class);
        assertThat(census.made).hasValue(1);
    }

    @Test
    void aForbiddenTopicIsUnroutableUntilItIsAllowed() throws Exception {
        String topic = Broker.create("forbidden", 1, Map.of());
        KafkaDestination kafka = start(Map.of());
        Outcome forbidden = new Unroutable("Kafka forbids this user the topic");

        assertThat(attempt(kafka, topic)).isEqualTo(forbidden);
        Broker.allow("app", AclOperation.DESCRIBE, topic);
        assertThat(attempt(kafka, topic)).isEqualTo(forbidden);
        Broker.allow("app", AclOperation.WRITE, topic);
        assertThat(attempt(kafka, topic)).isEqualTo(new Delivered());

        assertThat(idsIn(topic)).hasSize(1);
    }

    private static void assertPermanent(Outcome outcome, String hint) {
        assertThat(outcome).isInstanceOfSatisfying(Failed.class, failed -> {
            assertThat(failed.permanent()).isTrue();
            assertThat(failed.error()).contains(hint);
        });
    }
}
