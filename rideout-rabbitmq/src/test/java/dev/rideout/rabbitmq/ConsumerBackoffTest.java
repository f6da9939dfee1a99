package dev.rideout.rabbitmq;

import static dev.rideout.rabbitmq.Consuming.attempts;
import static dev.rideout.rabbitmq.Consuming.consumer;
import static dev.rideout.rabbitmq.Consuming.publish;
import static dev.rideout.rabbitmq.Consuming.ready;
import static dev.rideout.rabbitmq.Sending.await;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import dev.rideout.Event;
import dev.rideout.Policy;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Messages that wait by themselves, while the others go on. */
@SuppressWarnings("try")
class ConsumerBackoffTest {
    private final List<String> seen = new CopyOnWriteArrayList<>();

    private static RetryingRabbitMqConsumer.Builder consumerOf(String queue, boolean ordered) {
        return ordered ? consumer(queue) : consumer(queue).unordered();
    }

    private static String[] ofKey(String key, int count) {
        return IntStream.range(0, count).mapToObj(i -> key + i).toArray(String[]::new);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void messagesThatTimeOutAndFillThePrefetchAreParkedWhileOthersSucceed(boolean ordered) throws Exception {
        String queue = Broker.newQueue();
        publish(queue, "a0", "b0", "a1", "a2");
        AtomicInteger healthy = new AtomicInteger();
        try (var consumer = consumerOf(queue, ordered)
                .prefetch(2)
                .policy(attempts(1))
                .start(delivery -> {
                    if (delivery.id().matches("[ab]0")) {
                        throw new SocketTimeoutException();
                    }
                    seen.add(delivery.id());
                })) {
            await(() -> {
                publish(queue, "c" + healthy.incrementAndGet());
                return ready(queue + ".dead") == 2;
            });
            await(() -> seen.size() == healthy.get() + 2);
        }
        assertThat(Broker.drainIds(queue + ".dead")).containsExactlyInAnyOrder("a0", "b0");
    }

    @Test
    void aKeyThatBacksOffLetsOthersPassItsBacklog() throws Exception {
        String queue = Broker.newQueue();
        publish(queue, ofKey("a", 300));
        publish(queue, "b0");
        try (var consumer = consumer(queue)
                .policy(attempts(2, Duration.ofHours(1)))
                .start(delivery -> {
                    seen.add(delivery.id());
                    if (delivery.id().equals("a0")) {
                        throw new IllegalStateException();
                    }
                })) {
            await(() -> seen.contains("b0"));
        }
        assertThat(seen).containsExactly("a0", "b0");
        List<String> kept = new CopyOnWriteArrayList<>(Consuming.left(queue + ".waiting"));
        kept.addAll(Consuming.left(queue));
        assertThat(kept.stream().distinct()).containsExactlyInAnyOrder(ofKey("a", 300));
    }

    @Test
    void aRetryThatDoesNotTellItsLastWaitKeepsItsAttempts() throws Exception {
        String queue = Broker.newQueue();
        String tier = queue + ".retry.1s";
        Broker.call(channel -> new Queues(queue).ensure(channel.getConnection(), tier));
        Map<String, Object> notes =
                Map.of("rideout-format", 1, "rideout-origin", "orders", "rideout-attempts", 2, "rideout-due", 1L);
        publish(tier, new AMQP.BasicProperties.Builder().messageId("a1").headers(notes), new byte[1]);
        try (var consumer = consumerOf(queue, false)
                .start(delivery -> seen.add(delivery.topic() + " " + delivery.id() + "#" + delivery.attempt()))) {
            await(() -> !seen.isEmpty());
        }
        assertThat(seen).containsExactly("orders a1#3");
    }

    @Test
    void aBacklogIsTakenOnlyUpToItsRoom() throws Exception {
        String queue = Broker.newQueue();
        int size = Broker.MAX_MESSAGE_SIZE;
        long fitting = WaitingQueue.ROOM / size - 1;
        for (int i = 0; i < fitting + 3; i++) {
            publish(queue, new AMQP.BasicProperties.Builder().headers(Map.of("key", "a")), new byte[size]);
        }
        try (var consumer = consumer(queue)
                .prefetch(1)
                .policy(attempts(2, Duration.ofHours(1)))
                .start(delivery -> {
                    throw new IllegalStateException();
                })) {
            await(() -> ready(queue) <= 2);
        }
        await(() -> ready(queue + ".waiting") + ready(queue) == fitting + 3);
        assertThat(ready(queue + ".waiting")).isEqualTo(fitting);
        Broker.call(channel -> channel.queueDelete(queue + ".waiting"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void decorrelatedWaitsGrow(boolean ordered) throws Exception {
        String queue = Broker.newQueue();
        publish(queue, Consuming.stream(5));
        Policy policy = Policy.of(
                Map.of("max-attempts", "8", "initial-delay", "2ms", "max-delay", "40ms", "jitter", "decorrelated"));
        List<Duration> waits = new CopyOnWriteArrayList<>();
        try (var consumer = consumerOf(queue, ordered)
                .policy(policy)
                .listener(event -> {
                    if (event instanceof Event.Retrying retrying) {
                        waits.add(retrying.delay());
                    }
                })
                .start(delivery -> {
                    throw new IllegalStateException();
                })) {
            await(() -> ready(queue + ".dead") == 5 && waits.size() == 35);
        }
        assertThat(waits).as("more than three times the first").anyMatch(wait -> wait.toMillis() > 6);
    }
}
