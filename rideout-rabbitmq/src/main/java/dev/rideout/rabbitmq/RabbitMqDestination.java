package dev.rideout.rabbitmq;

import com.rabbitmq.client.ConnectionFactory;
import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Publishes to one exchange of a RabbitMQ broker, with the topic as the routing key. A message counts as delivered when
 * the broker has routed it to a queue and confirmed it. Nothing is declared, and nothing connects before the first use.
 *
 * <pre>{@code
 * Destination shop = RabbitMqDestination.of("amqps://app:secret@broker.example", "shop");
 * Relay relay = Relay.builder(outbox).add(Subscription.of("billing", shop)).start();
 * }</pre>
 */
public final class RabbitMqDestination implements Destination {
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);

    private final ConnectionFactory factory;
    private final String exchange;
    private final Links links = new Links(this::connect, "The RabbitMQ destination is closed");
    private volatile String name = "rabbitmq";
    private volatile Duration timeout = DEFAULT_TIMEOUT;

    private RabbitMqDestination(ConnectionFactory factory, String exchange) {
        if (Publication.isTooLong(exchange)) {
            throw new IllegalArgumentException("exchange must have at most 255 bytes");
        }
        this.factory = ClientSettings.copyOf(factory);
        this.exchange = exchange;
    }

    /**
     * A destination at an {@code amqp} or {@code amqps} URI. With {@code amqps}, the broker's certificate and host name
     * are checked against the JVM's trust store.
     *
     * @param exchange empty for the nameless exchange, which routes to the queue that is named as the topic
     */
    public static RabbitMqDestination of(String uri, String exchange) {
        return of(Map.of("uri", uri, "exchange", exchange));
    }

    /**
     * A destination with the address, TLS and SASL settings that the factory has now. The factory isn't changed: a copy
     * of it is used, with blocking I/O and without automatic recovery.
     */
    public static RabbitMqDestination of(ConnectionFactory factory, String exchange) {
        return new RabbitMqDestination(factory, exchange);
    }

    /**
     * A destination from the settings of a relay's file: {@code uri}, {@code exchange}, and the client's settings for
     * the login, TLS and timeouts.
     *
     * @throws IllegalArgumentException that names the key, if it is unknown or its value is bad
     */
    public static RabbitMqDestination of(Map<String, String> settings) {
        return of(ClientSettings.parse(settings), settings.getOrDefault("exchange", ""));
    }

    @Override
    public void start(String name, Policy policy) {
        this.name = name;
        timeout = policy.attemptTimeout().orElse(DEFAULT_TIMEOUT);
    }

    @Override
    public CompletionStage<Outcome> send(Delivery delivery) {
        Optional<Outcome> flaw = Publication.flaw(delivery);
        if (flaw.isPresent()) {
            return CompletableFuture.completedFuture(flaw.get());
        }
        try {
            return links.current().publish(new Publication(delivery));
        } catch (IOException e) {
            return CompletableFuture.completedFuture(Outcome.unavailable(e));
        }
    }

    /** Returns if the broker answers, admits the user, has the exchange, and doesn't block this publisher. */
    @Override
    public void probe() throws Exception {
        if (links.current().probe().get() instanceof Outcome.Unavailable unavailable) {
            throw unavailable.cause() instanceof Exception e ? e : new IOException(unavailable.cause());
        }
    }

    private Link connect() {
        return Link.open("rideout-" + name, factory, exchange, timeout);
    }

    /** The broker syncs its disk once for all the messages that wait, so many at a time cost little more than one. */
    @Override
    public int concurrency() {
        return 256;
    }

    @Override
    public void close() {
        links.close();
    }

    /** Leaves out the login. */
    @Override
    public String toString() {
        return "RabbitMQ exchange '" + exchange + "' at " + factory.getHost() + ":" + factory.getPort();
    }
}
