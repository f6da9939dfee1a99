package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.GetResponse;
import dev.rideout.outbox.Attempts;
import dev.rideout.outbox.DestinationConformance;
import dev.rideout.outbox.FarEnd;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Subscription;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

class RabbitMqConformanceTest extends DestinationConformance {
    @Override
    protected FarEnd open() throws Exception {
        return new Exchange();
    }

    /** A durable exchange with one durable queue. */
    private static final class Exchange implements FarEnd {
        private final String exchange = Broker.newName();
        private final String queue = Broker.newQueue();
        private final List<Arrival> arrivals = new ArrayList<>();

        Exchange() throws Exception {
            Broker.call(channel -> channel.exchangeDeclare(exchange, "direct", true));
            makePlace(topic());
        }

        @Override
        public String topic() {
            return "orders";
        }

        @Override
        public Subscription subscription(String name, Attempts attempts) {
            return Subscription.of(name, attempts.watch(RabbitMqDestination.of(Broker.SERVER.uri(), exchange)));
        }

        @Override
        public List<Arrival> arrivals() throws Exception {
            for (GetResponse message : Broker.drain(queue)) {
                AMQP.BasicProperties properties = message.getProps();
                Map<String, String> headers = new HashMap<>();
                properties.getHeaders().forEach((name, value) -> headers.put(name, value.toString()));
                arrivals.add(new Arrival(
                        properties.getMessageId(),
                        headers.get("key"),
                        properties.getType(),
                        headers,
                        message.getBody()));
            }
            return List.copyOf(arrivals);
        }

        @Override
        public void kill() {
            Broker.SERVER.kill();
        }

        @Override
        public void start() {
            Broker.SERVER.start();
        }

        @Override
        public Message refused(Message message) {
            return message.payload(new byte[Broker.MAX_MESSAGE_SIZE + 1]);
        }

        @Override
        public Optional<String> placelessTopic() {
            return Optional.of("unbound");
        }

        @Override
        public void makePlace(String topic) throws Exception {
            Broker.call(channel -> channel.queueBind(queue, exchange, topic));
        }

        @Override
        public void close() throws Exception {
            Broker.call(channel -> channel.queueDelete(queue));
        }
    }
}
