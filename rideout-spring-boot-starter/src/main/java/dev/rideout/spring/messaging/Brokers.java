package dev.rideout.spring.messaging;

import dev.rideout.Listener;
import dev.rideout.outbox.Destination;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;

/** One kind of broker, as Boot's properties describe it. Its classes are loaded only if the application uses it. */
interface Brokers {
    Destination destination(String name, Section settings);

    /** Checks everything now. The result starts a consumer, and returns what stops it. */
    Supplier<Runnable> consumer(Handlers.Found found, Section settings, List<Listener> listeners);

    static Brokers kafka(ApplicationContext context) {
        require(context, "org.apache.kafka.clients.producer.KafkaProducer", "org.apache.kafka:kafka-clients");
        return new KafkaBrokers(context);
    }

    static Brokers rabbitMq(ApplicationContext context) {
        require(context, "com.rabbitmq.client.ConnectionFactory", "com.rabbitmq:amqp-client");
        return new RabbitMqBrokers(context);
    }

    private static void require(ApplicationContext context, String type, String artifact) {
        if (!ClassUtils.isPresent(type, context.getClassLoader())) {
            throw new IllegalArgumentException("The broker's client is missing: add " + artifact + ".");
        }
    }

    /** The SSL bundle that a section names. */
    static Optional<SslBundle> bundle(ApplicationContext context, Section ssl) {
        return ssl.text("bundle").filter(name -> !name.isBlank()).map(name -> {
            SslBundles bundles = context.getBeanProvider(SslBundles.class).getIfAvailable();
            if (bundles == null || !bundles.getBundleNames().contains(name)) {
                throw ssl.bad("bundle", "There is no such bundle under spring.ssl.bundle.");
            }
            return bundles.getBundle(name);
        });
    }
}
