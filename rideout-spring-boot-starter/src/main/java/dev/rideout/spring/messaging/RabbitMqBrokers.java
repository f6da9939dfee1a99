package dev.rideout.spring.messaging;

import dev.rideout.Listener;
import dev.rideout.outbox.Destination;
import dev.rideout.rabbitmq.RabbitMqDestination;
import dev.rideout.rabbitmq.RetryingRabbitMqConsumer;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.context.ApplicationContext;

/** RabbitMQ's destinations and consumers. */
record RabbitMqBrokers(ApplicationContext context) implements Brokers {
    @Override
    public Destination destination(String name, Section settings) {
        return RabbitMqDestination.of(
                new RabbitMqSettings(context).factory(),
                settings.text("exchange").orElse(""));
    }

    @Override
    public Supplier<Runnable> consumer(Handlers.Found found, Section settings, List<Listener> listeners) {
        RetryingRabbitMqConsumer.Builder builder = RetryingRabbitMqConsumer.builder(
                        new RabbitMqSettings(context).factory(), found.name())
                .queue(found.name())
                .policy(settings.policy());
        if (!settings.flag("ordered", true)) {
            builder.unordered();
        }
        settings.with("prefetch", text -> builder.prefetch(Section.number(text)));
        settings.duration("stop-timeout", builder::stopTimeout);
        listeners.forEach(builder::listener);
        return () -> builder.start(found.handler())::close;
    }
}
