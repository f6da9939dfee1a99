package dev.rideout.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.Policy;
import dev.rideout.outbox.Attempts;
import dev.rideout.outbox.DestinationConformance;
import dev.rideout.outbox.FarEnd;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Subscription;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;

class KafkaConformanceTest extends DestinationConformance {
    @Override
    protected FarEnd open() throws Exception {
        KafkaEnd end = new KafkaEnd();
        end.makePlace(end.topic());
        return end;
    }

    @Override
    protected Policy policy() {
        return Policy.builder().attemptTimeout(Duration.ofSeconds(2)).build();
    }

    private static final class KafkaEnd implements FarEnd {
        private static final int LIMIT = 200_000;

        private final String topic = Broker.newTopic();
        private final List<String> created = new ArrayList<>();

        @Override
        public String topic() {
            return topic;
        }

        @Override
        public Subscription subscription(String name, Attempts attempts) {
            return Subscription.of(name, attempts.watch(KafkaDestination.of(Broker.settings("app"))));
        }

        @Override
        public List<Arrival> arrivals() {
            return created.stream()
                    .flatMap(each -> Broker.read(each).stream())
                    .map(KafkaEnd::arrival)
                    .toList();
        }

        private static Arrival arrival(ConsumerRecord<byte[], byte[]> record) {
            Map<String, String> headers = new HashMap<>();
            record.headers().forEach(header -> headers.put(header.key(), new String(header.value(), UTF_8)));
            String key = record.key() == null ? null : new String(record.key(), UTF_8);
            return new Arrival(headers.get("id"), key, headers.get("type"), headers, record.value());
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
            return message.payload(new byte[LIMIT + 1]);
        }

        @Override
        public Optional<String> placelessTopic() {
            return Optional.of(Broker.newTopic());
        }

        @Override
        public void makePlace(String name) throws Exception {
            created.add(Broker.create(name, 3, Map.of("max.message.bytes", Integer.toString(LIMIT))));
        }

        @Override
        public void close() {}
    }
}
