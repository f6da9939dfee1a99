package dev.rideout.rabbitmq;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Delivery;
import com.rabbitmq.client.GetResponse;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The one channel on which a consumer reads all its queues, for as long as a connection lasts. */
record Session(Link link, Channel channel) {
    /** Takes deliveries, and doesn't block. */
    interface Sink {
        void accept(Receipt receipt, Received message);
    }

    boolean isAlive() {
        return link.isAlive();
    }

    /** Subscribes to one of the consumer's own queues, or else to the main queue. */
    void consume(String queue, Queues.@Nullable Tier tier, int prefetch, Sink sink) throws IOException {
        link.ask(connection -> {
            channel.basicQos(prefetch);
            return channel.basicConsume(
                    queue,
                    false,
                    (tag, message) -> hand(message, tier, sink),
                    tag -> link.end(new Outages.ConsumerCancelledException()),
                    (tag, signal) -> link.end(signal));
        });
    }

    /** Returns when the broker has taken the acknowledgements so far, or the connection has ended. */
    void awaitAcknowledgements() {
        var unused = link.tell(connection -> {
                    // This only affects later subscriptions, and each of those sets its own.
                    channel.basicQos(1);
                    return true;
                })
                .join();
    }

    /** Takes one message, and returns whether there was one. */
    boolean get(Queues.Tier tier, Sink sink) throws IOException {
        Optional<GetResponse> next = link.ask(connection -> Optional.ofNullable(channel.basicGet(tier.queue(), false)));
        next.ifPresent(got -> hand(new Delivery(got.getEnvelope(), got.getProps(), got.getBody()), tier, sink));
        return next.isPresent();
    }

    private void hand(Delivery message, Queues.@Nullable Tier tier, Sink sink) {
        try {
            sink.accept(
                    new Receipt(this, message.getEnvelope().getDeliveryTag(), tier),
                    new Received(message.getEnvelope(), message.getProperties(), message.getBody()));
        } catch (RuntimeException | Error e) {
            // The client would hand over what it has buffered before it tells of the end, so the key's next would pass.
            link.end(e);
        }
    }
}
