package dev.rideout.rabbitmq;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Delivery;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a consumer subscribed, through one connection after another. */
final class Reader implements Runnable {
    static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final Logger LOG = LoggerFactory.getLogger(RetryingRabbitMqConsumer.class);
    private static final Duration LOOK = Duration.ofMillis(250);
    private static final int LOOKS_UNTIL_STEADY = 4;

    private final String name;
    private final ConnectionFactory factory;
    private final Queues queues;
    private final boolean ordered;
    private final int prefetch;
    private final Handling handling;
    private final Trouble reading;
    private final CountDownLatch stop = new CountDownLatch(1);
    private volatile @Nullable Link current;
    private volatile @Nullable Link subscribed;
    private volatile @Nullable Channel consuming;
    private volatile boolean stopping;
    private int failures;

    Reader(String name, ConnectionFactory factory, Queues queues, boolean ordered, int prefetch, Handling handling) {
        this.name = name;
        this.factory = factory;
        this.queues = queues;
        this.ordered = ordered;
        this.prefetch = prefetch;
        this.handling = handling;
        reading = new Trouble(name, "read the queue " + queues.main());
    }

    boolean isActive() {
        Link link = subscribed;
        return link != null && link.isAlive();
    }

    @Override
    public void run() {
        try {
            do {
                try {
                    connectAndRead();
                } catch (IOException | RuntimeException | OutOfMemoryError e) {
                    // A JVM that can start no thread now may later, and nothing would start this one again.
                    if (!stopping) {
                        reading.met(e);
                        handling.attempts.brokerLost(e);
                    }
                }
                failures = Math.min(failures + 1, 1000);
            } while (waited(handling.reconnectWait(failures)));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** The broker answers the channel's close once it has taken the last acknowledgements, so that is waited for. */
    void stop(Duration patience) {
        stopping = true;
        Link link = current;
        Channel channel = consuming;
        if (link != null && channel != null && channel.isOpen()) {
            link.endAfter(
                    connection -> {
                        Queues.close(channel);
                        return true;
                    },
                    patience);
        }
        stop.countDown();
        if (link != null) {
            link.end(new IOException("Closed"));
            link.awaitEnd();
        }
    }

    private void connectAndRead() throws IOException, InterruptedException {
        Link link = Link.open("rideout-" + name, factory, "", TIMEOUT);
        current = link;
        try {
            read(link);
        } finally {
            link.end(new IOException("Closed"));
            handling.linkEnded();
        }
    }

    private void read(Link link) throws IOException, InterruptedException {
        if (stopping) {
            return;
        }
        Channel channel = link.ask(Queues::channel);
        consuming = channel;
        link.ask(connection -> channel.queueDeclarePassive(queues.main()));
        link.ask(connection -> Queues.ensure(connection, queues.dead()));
        for (int looks = 0; ordered && !link.ask(connection -> takeOver(connection, channel)); looks++) {
            if (looks == LOOKS_UNTIL_STEADY) {
                LOG.info("{} stands by, since the queue {} has another consumer", name, queues.main());
                handling.attempts.brokerBack();
            }
            if (!waited(LOOK)) {
                return;
            }
        }
        if (!ordered) {
            for (Queues.Tier tier : queues.tiers()) {
                link.ask(connection -> Queues.ensure(connection, tier.queue()));
                link.ask(connection -> subscribe(link, channel, tier));
            }
        }
        link.ask(connection -> subscribe(link, channel, null));
        subscribed = link;
        for (long looks = 1; waited(LOOK); looks++) {
            link.check();
            // A connection that ends as soon as it begins is still the same outage.
            if (looks == LOOKS_UNTIL_STEADY) {
                failures = 0;
                reading.over();
                handling.attempts.brokerBack();
            }
        }
    }

    /**
     * A quorum queue ignores that a consumer is exclusive, so a lock picks the one. The broker may free the lock before
     * it has requeued the last holder's messages, which it has done once the queue counts no consumer. The first look
     * only spares the broker's log a refusal.
     */
    private boolean takeOver(Connection connection, Channel channel) throws IOException {
        return channel.consumerCount(queues.main()) == 0
                && Queues.lock(connection, queues.main())
                && isVacant(connection, channel);
    }

    /**
     * A quorum queue that is slow or still recovering counts no consumer, though one from before the restart may hold
     * messages that it will requeue later. A subscription passes through the queue's log, so the count after it is
     * true, and one without credit takes no message. Only RabbitMQ 3 is known to offer that.
     */
    private boolean isVacant(Connection connection, Channel channel) throws IOException {
        if (!String.valueOf(connection.getServerProperties().get("version")).startsWith("3.")) {
            return channel.consumerCount(queues.main()) == 0;
        }
        Map<String, Object> noCredit = Map.of("x-credit", Map.of("credit", 0L, "drain", false));
        Channel trial = Queues.channel(connection);
        String tag = trial.basicConsume(queues.main(), false, noCredit, new DefaultConsumer(trial));
        boolean alone = trial.consumerCount(queues.main()) == 1;
        trial.basicCancel(tag);
        Queues.close(trial);
        return alone;
    }

    private String subscribe(Link link, Channel channel, Queues.@Nullable Tier tier) throws IOException {
        channel.basicQos(prefetch);
        return channel.basicConsume(
                tier == null ? queues.main() : tier.queue(),
                false,
                (tag, message) -> accept(link, channel, message, tier),
                tag -> link.end(new Outages.QueueNotFoundException("The queue was deleted, or its node is down")),
                (tag, signal) -> link.end(signal));
    }

    private void accept(Link link, Channel channel, Delivery message, Queues.@Nullable Tier tier) {
        try {
            handling.accept(
                    link,
                    channel,
                    new Received(message.getEnvelope(), message.getProperties(), message.getBody()),
                    tier);
        } catch (RuntimeException | Error e) {
            // The client would hand over what it has buffered before it tells of the end, so the key's next would pass.
            link.end(e);
        }
    }

    /** False if the consumer has stopped. */
    private boolean waited(Duration wait) throws InterruptedException {
        return !stop.await(TimeUnit.NANOSECONDS.convert(wait), TimeUnit.NANOSECONDS);
    }
}
