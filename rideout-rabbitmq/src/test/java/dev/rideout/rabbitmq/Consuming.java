package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Plays the producer's part, and looks at the queues. */
final class Consuming {
    private Consuming() {}

    static Policy attempts(int count, Duration... waits) {
        return Policy.builder()
                .maxAttempts(count)
                .backoff(waits.length == 0 ? List.of(Duration.ofMillis(1)) : List.of(waits))
                .jitter(Backoff.Jitter.NONE)
                .build();
    }

    static RetryingRabbitMqConsumer.Builder consumer(String queue) {
        return RetryingRabbitMqConsumer.builder(Broker.SERVER.uri(), "shipping")
                .queue(queue)
                .stopTimeout(Sending.PATIENCE)
                .policy(attempts(3));
    }

    static FaultProxy proxy() throws Exception {
        return FaultProxy.start("127.0.0.1", Broker.SERVER.port(), Protocol.OPAQUE);
    }

    static RetryingRabbitMqConsumer.Builder consumer(String queue, FaultProxy proxy, boolean ordered) {
        var builder = RetryingRabbitMqConsumer.builder(Broker.SERVER.uri(proxy.port()), "proxied")
                .queue(queue)
                .stopTimeout(Duration.ZERO)
                .policy(attempts(3));
        return ordered ? builder : builder.unordered();
    }

    static String newQueue(String type) throws Exception {
        return Broker.newQueue(Map.of("x-queue-type", type));
    }

    /** Ids for five keys, in the order to publish them. */
    static String[] stream(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> "abcde".charAt(i % 5) + Integer.toString(i))
                .toArray(String[]::new);
    }

    static int position(String id) {
        return Integer.parseInt(id.substring(1));
    }

    /** What an inbox would let through, by key. */
    static Map<Character, List<String>> firstsByKey(List<String> ids) {
        return ids.stream().distinct().collect(Collectors.groupingBy(id -> id.charAt(0)));
    }

    /** Each id is also its message's payload, and its first letter is the key. */
    static void publish(String queue, String... ids) throws Exception {
        Broker.call(channel -> {
            channel.confirmSelect();
            for (String id : ids) {
                AMQP.BasicProperties properties = new AMQP.BasicProperties.Builder()
                        .messageId(id)
                        .deliveryMode(2)
                        .headers(Map.of("key", id.substring(0, 1)))
                        .build();
                channel.basicPublish("", queue, properties, id.getBytes(StandardCharsets.UTF_8));
            }
            channel.waitForConfirmsOrDie();
            return true;
        });
    }

    static void publish(String queue, AMQP.BasicProperties.Builder properties, byte[] body) throws Exception {
        Broker.call(channel -> {
            channel.confirmSelect();
            channel.basicPublish("", queue, properties.build(), body);
            channel.waitForConfirmsOrDie();
            return true;
        });
    }

    /** The messages that no consumer holds, or -1 without the queue. */
    static long ready(String queue) throws Exception {
        return Broker.call(channel -> Queues.exists(channel.getConnection(), queue) ? channel.messageCount(queue) : -1);
    }

    /** Waits for the ids themselves, since a slow quorum queue counts no consumer while one still holds them. */
    static List<String> requeued(String queue, int count) throws Exception {
        List<String> ids = new ArrayList<>();
        Sending.await(() -> {
            ids.addAll(left(queue));
            return ids.size() >= count;
        });
        return ids;
    }

    /** The ids that are left once the broker has seen the last consumer go. */
    static List<String> left(String queue) throws Exception {
        Sending.await(() -> Broker.call(channel -> channel.consumerCount(queue)) == 0);
        return Broker.drainIds(queue);
    }
}
