package dev.rideout.rabbitmq;

import static dev.rideout.rabbitmq.Consuming.attempts;
import static dev.rideout.rabbitmq.Consuming.consumer;
import static dev.rideout.rabbitmq.Consuming.left;
import static dev.rideout.rabbitmq.Consuming.publish;
import static dev.rideout.rabbitmq.Consuming.ready;
import static dev.rideout.rabbitmq.Sending.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.outbox.DeadLetter;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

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
        assertThat(RabbitMqDeadLetters.of(Broker.SERVER.uri(), queue).list(10))
                .extracting(DeadLetter::id)
                .containsExactly("a1");
        assertThat(ready(queue + ".dead")).isEqualTo(1);
    }
}
