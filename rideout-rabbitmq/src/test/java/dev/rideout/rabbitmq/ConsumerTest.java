package dev.rideout.rabbitmq;

import static dev.rideout.rabbitmq.Broker.SERVER;
import static dev.rideout.rabbitmq.Consuming.attempts;
import static dev.rideout.rabbitmq.Consuming.consumer;
import static dev.rideout.rabbitmq.Consuming.left;
import static dev.rideout.rabbitmq.Consuming.publish;
import static dev.rideout.rabbitmq.Consuming.ready;
import static dev.rideout.rabbitmq.Sending.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.AMQP;
import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.outbox.DeadLetter;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import java.net.ConnectException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Order, attempts and acknowledgements, on a healthy broker. */
@SuppressWarnings("try")
class ConsumerTest {
    private final List<String> seen = new CopyOnWriteArrayList<>();
    private final CountDownLatch release = new CountDownLatch(1);

    @Test
    void aFailingMessageHoldsOnlyItsKeyUntilItIsADeadLetter() throws Exception {
        String queue = Broker.newQueue();
        publish(queue, "a1", "a2", "b1", "b2");
        try (var consumer = consumer(queue).policy(attempts(3)).start(delivery -> {
            if (delivery.id().equals("a1")) {
                release.await();
                seen.add("a1#" + delivery.attempt());
                throw new IllegalStateException("no");
            }
            seen.add(delivery.id());
        })) {
            await(() -> seen.contains("b2"));
            release.countDown();
            await(() -> seen.contains("a2"));
        }
        assertThat(seen).containsExactly("b1", "b2", "a1#1", "a1#2", "a1#3", "a2");
        assertThat(left(queue)).isEmpty();
        assertThat(RabbitMqDeadLetters.of(SERVER.uri(), queue).list(10))
                .extracting(DeadLetter::id)
                .containsExactly("a1");
        assertThat(ready(queue + ".dead")).isEqualTo(1);
    }

    @Test
    void unfinishedMessagesStayInTheQueueAndOnlyThePrefetchIsTaken() throws Exception {
        String queue = Broker.newQueue();
        publish(queue, "a1", "b1", "c1", "d1", "e1");
        try (var consumer = consumer(queue)
                .prefetch(3)
                .stopTimeout(Duration.ZERO)
                .start(delivery -> {
                    seen.add(delivery.id());
                    release.await();
                })) {
            await(() -> seen.size() >= 3);
            assertThat(ready(queue)).isEqualTo(2);
        }
        assertThat(left(queue)).containsExactly("a1", "b1", "c1", "d1", "e1");
        assertThat(ready(queue + ".dead")).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "quorum"})
    void aStandbyTakesOverInOrderWhenTheActiveConsumerIsCutOff(String type) throws Exception {
        String queue = Consuming.newQueue(type);
        String[] ids = Consuming.stream(150);
        publish(queue, ids);
        try (Log log = new Log();
                FaultProxy proxy = FaultProxy.start("127.0.0.1", SERVER.port(), Protocol.OPAQUE);
                var first = RetryingRabbitMqConsumer.builder(SERVER.uri(proxy.port()), "first")
                        .queue(queue)
                        .stopTimeout(Duration.ZERO)
                        .start(delivery -> {
                            if (Consuming.position(delivery.id()) >= 20) {
                                release.await();
                            }
                            seen.add(delivery.id());
                        })) {
            await(() -> seen.size() == 20 && ready(queue) == 150 - 20 - 64);
            try (var standby =
                    consumer(queue).takeoverDelay(Duration.ZERO).start(delivery -> seen.add(delivery.id()))) {
                await(() -> !log.lines("shipping stands by").isEmpty());
                assertThat(standby.isActive()).isFalse();
                assertThat(seen).hasSize(20);

                proxy.refuse();
                proxy.resetAll();

                await(() -> Set.copyOf(seen).size() == ids.length);
                await(() -> standby.isActive() && !first.isActive());
            }
        }
        assertThat(Consuming.firstsByKey(seen)).isEqualTo(Consuming.firstsByKey(List.of(ids)));
    }

    @Test
    void whoeverHoldsTheLockKeepsOthersOutBeforeItHasSubscribed() throws Exception {
        String queue = Consuming.newQueue("quorum");
        publish(queue, "a1");
        try (Log log = new Log()) {
            RetryingRabbitMqConsumer standby = Broker.call(channel -> {
                assertThat(Queues.lock(channel.getConnection(), queue)).isTrue();
                var started = consumer(queue).start(delivery -> seen.add(delivery.id()));
                await(() -> !log.lines("shipping stands by").isEmpty() || !seen.isEmpty());
                assertThat(seen).isEmpty();
                return started;
            });
            try (standby) {
                await(() -> seen.contains("a1"));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "quorum"})
    void takingOverRequeuesNothing(String type) throws Exception {
        String queue = Consuming.newQueue(type);
        publish(queue, "a1", "a2");
        try (var consumer = consumer(queue)
                .prefetch(1)
                .stopTimeout(Duration.ZERO)
                .start(delivery -> {
                    seen.add(delivery.id());
                    release.await();
                })) {
            await(() -> seen.contains("a1"));
            boolean redelivered = Broker.call(
                    channel -> channel.basicGet(queue, true).getEnvelope().isRedeliver());
            assertThat(redelivered).isFalse();
        }
    }

    @Test
    void anOutageOfTheDependencyUsesNoAttemptAndMakesNoDeadLetter() throws Exception {
        String queue = Broker.newQueue();
        String[] ids = Consuming.stream(30);
        publish(queue, ids);
        AtomicBoolean down = new AtomicBoolean(true);
        List<Event> events = new CopyOnWriteArrayList<>();
        Policy policy = Policy.builder()
                .maxAttempts(1)
                .halfOpenAfter(Duration.ofMillis(20))
                .build();
        try (var consumer = consumer(queue).policy(policy).listener(events::add).start(delivery -> {
            if (down.get()) {
                throw new ConnectException();
            }
            seen.add(delivery.id());
        })) {
            await(() -> events.stream()
                    .anyMatch(
                            event -> event instanceof Event.StateChanged changed && changed.to() == CircuitState.OPEN));
            down.set(false);
            await(() -> seen.size() == ids.length);
        }
        assertThat(Consuming.firstsByKey(seen)).isEqualTo(Consuming.firstsByKey(List.of(ids)));
        assertThat(left(queue)).isEmpty();
        assertThat(ready(queue + ".dead")).isZero();
    }

    @Test
    void unorderedALongWaitHoldsUpNeitherTheQueueNorAShortWait() throws Exception {
        String queue = Broker.newQueue();
        publish(queue, "a1");
        Policy policy = attempts(3, Duration.ofMillis(1), Duration.ofHours(1));
        try (var consumer = consumer(queue)
                .unordered()
                .prefetch(1)
                .policy(policy)
                .start(delivery -> {
                    seen.add(delivery.id() + "#" + delivery.attempt() + " from "
                            + delivery.topic().equals(queue));
                    if (delivery.id().equals("a1") || delivery.attempt() == 1) {
                        throw new IllegalStateException();
                    }
                })) {
            await(() -> seen.size() == 2);
            publish(queue, "a2");
            await(() -> seen.size() == 4);
        }
        assertThat(seen).containsExactly("a1#1 from true", "a1#2 from true", "a2#1 from true", "a2#2 from true");
        assertThat(left(queue)).isEmpty();
        assertThat(left(queue + ".retry.1s")).isEmpty();
        assertThat(left(queue + ".retry.long")).containsExactly("a1");
    }

    @Test
    void aRetryOfALaterFormatStaysInItsQueueWhileOursPassIt() throws Exception {
        String queue = Broker.newQueue();
        String tier = queue + ".retry.1s";
        Broker.call(channel -> new Queues(queue).ensure(channel.getConnection(), tier));
        publish(
                tier,
                new AMQP.BasicProperties.Builder().messageId("later").headers(Map.of("rideout-format", 2)),
                new byte[1]);
        publish(queue, "a1");
        try (Log log = new Log();
                var consumer = consumer(queue)
                        .unordered()
                        .policy(attempts(3, Duration.ofMillis(1), Duration.ofHours(1)))
                        .start(delivery -> {
                            seen.add(delivery.id());
                            throw new IllegalStateException();
                        })) {
            await(() -> seen.size() >= 2);
            assertThat(log.lines(tier)).singleElement().asString().contains("later format");
        }
        assertThat(seen).containsExactly("a1", "a1");
        assertThat(left(tier)).containsExactly("later");
        assertThat(Broker.drain(queue + ".retry.long"))
                .singleElement()
                .satisfies(retry -> assertThat(retry.getProps().getHeaders()).containsEntry("rideout-format", 1));
    }

    @Test
    void messagesWithoutAnIdAreDistinctAndEachKeepsItsIdThroughItsRetries() throws Exception {
        String queue = Broker.newQueue();
        publish(queue, new AMQP.BasicProperties.Builder(), new byte[1]);
        publish(queue, new AMQP.BasicProperties.Builder(), new byte[1]);
        publish(queue, new AMQP.BasicProperties.Builder().messageId(""), new byte[1]);
        try (var consumer = consumer(queue).unordered().start(delivery -> {
            seen.add(delivery.id());
            throw new IllegalStateException();
        })) {
            await(() -> ready(queue + ".dead") == 3);
        }
        assertThat(seen).hasSize(9);
        assertThat(RabbitMqDeadLetters.of(SERVER.uri(), queue).list(10))
                .allMatch(letter -> letter.attempts() == 3)
                .extracting(DeadLetter::id)
                .hasSize(3)
                .containsExactlyInAnyOrderElementsOf(Set.copyOf(seen));
    }

    @Test
    void badSettingsAreRefusedByName() {
        var builder = RetryingRabbitMqConsumer.builder(SERVER.uri(), "shipping");
        assertThatThrownBy(() -> builder.start(delivery -> {})).hasMessageContaining("no queue");
        assertThatThrownBy(() -> builder.queue("")).hasMessageContaining("queue");
        assertThatThrownBy(() -> builder.queue("q".repeat(241))).hasMessageContaining("240");
        assertThatThrownBy(() -> builder.prefetch(0)).hasMessageContaining("prefetch");
        assertThatThrownBy(() -> builder.stopTimeout(Duration.ofSeconds(-1))).hasMessageContaining("stopTimeout");
        assertThatThrownBy(() -> RetryingRabbitMqConsumer.builder(SERVER.uri(), " "))
                .hasMessageContaining("name");
    }
}
