package dev.rideout.spring.messaging;

import dev.rideout.Listener;
import dev.rideout.kafka.KafkaDestination;
import dev.rideout.kafka.RetryingKafkaConsumer;
import dev.rideout.outbox.Destination;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.context.ApplicationContext;

/** Kafka's destinations and consumers. */
record KafkaBrokers(ApplicationContext context) implements Brokers {
    @Override
    public Destination destination(String name, Section settings) {
        return KafkaDestination.of(new KafkaSettings(context).forProducer(name, settings.map("properties")));
    }

    @Override
    public Supplier<Runnable> consumer(Handlers.Found found, Section settings, List<Listener> listeners) {
        if (found.topics().isEmpty()) {
            throw new IllegalArgumentException("It names no topic.");
        }
        Map<String, Object> client = new KafkaSettings(context).forConsumer(found.name(), settings.map("properties"));
        RetryingKafkaConsumer.Builder builder = RetryingKafkaConsumer.builder(client, found.name())
                .topics(found.topics().toArray(String[]::new))
                .policy(settings.policy());
        if (!settings.flag("ordered", true)) {
            builder.unordered();
        }
        settings.duration("stop-timeout", builder::stopTimeout);
        listeners.forEach(builder::listener);
        return () -> builder.start(found.handler())::close;
    }
}
