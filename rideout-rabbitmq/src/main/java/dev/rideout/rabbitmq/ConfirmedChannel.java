package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.Return;
import com.rabbitmq.client.ShutdownSignalException;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.PartialOutageException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;

/** A channel in confirm mode, which matches the broker's answers to its messages. One thread publishes. */
final class ConfirmedChannel {
    private final Channel channel;
    private final BiConsumer<ShutdownSignalException, List<Publication>> onClose;
    private final ConcurrentNavigableMap<Long, Publication> unconfirmed = new ConcurrentSkipListMap<>();

    /** @param onClose gets each unconfirmed message once, perhaps in several calls */
    ConfirmedChannel(Connection connection, BiConsumer<ShutdownSignalException, List<Publication>> onClose)
            throws IOException {
        this.onClose = onClose;
        channel = Queues.channel(connection);
        channel.confirmSelect();
        channel.addReturnListener(this::returned);
        channel.addConfirmListener(
                (tag, multiple) -> confirmed(tag, multiple, true), (tag, multiple) -> confirmed(tag, multiple, false));
        channel.addShutdownListener(this::closed);
    }

    boolean isOpen() {
        return channel.isOpen();
    }

    /** Blocks for as long as the broker doesn't read. */
    void publish(String exchange, Publication message) throws IOException {
        AMQP.BasicProperties properties = message.properties;
        int size = properties.toFrame(0, message.size()).size();
        int limit = channel.getConnection().getFrameMax();
        if (limit > 0 && size > limit) {
            message.outcome.complete(Publication.refused(
                    "The key and headers take " + size + " bytes, and RabbitMQ's frame_max is " + limit, ""));
            return;
        }
        unconfirmed.put(channel.getNextPublishSeqNo(), message);
        try {
            channel.basicPublish(exchange, message.routingKey, true, properties, message.body);
        } catch (ShutdownSignalException e) {
            closed(e);
        }
    }

    /** Waits until every message is answered or the channel closes. */
    void awaitAnswers() throws InterruptedException {
        try {
            channel.waitForConfirms();
        } catch (ShutdownSignalException e) {
            closed(e);
        }
    }

    /** A return has no sequence number, so it counts for all that look alike. It comes before its acknowledgement. */
    private void returned(Return returned) {
        for (Publication message : unconfirmed.values()) {
            if (message.routingKey.equals(returned.getRoutingKey())
                    && Objects.equals(
                            message.properties.getMessageId(),
                            returned.getProperties().getMessageId())) {
                message.returned = true;
            }
        }
    }

    /** Queues answer at their own pace, so a confirm speaks for earlier messages only if it says so. */
    private void confirmed(long tag, boolean multiple, boolean taken) {
        for (Publication message : take(multiple ? 0 : tag, tag)) {
            message.answered = true;
            if (message.returned) {
                message.outcome.complete(new Outcome.Unroutable("RabbitMQ has no queue bound for this topic"));
            } else if (taken) {
                message.outcome.complete(Outcome.delivered());
            } else {
                message.outcome.complete(Outcome.unavailable(
                        new PartialOutageException("A RabbitMQ queue for this topic is full or down", null)));
            }
        }
    }

    private void closed(ShutdownSignalException cause) {
        onClose.accept(cause, take(0, Long.MAX_VALUE));
    }

    private List<Publication> take(long first, long last) {
        var range = unconfirmed.subMap(first, true, last, true);
        List<Publication> taken = new ArrayList<>();
        for (var entry = range.pollFirstEntry(); entry != null; entry = range.pollFirstEntry()) {
            taken.add(entry.getValue());
        }
        return taken;
    }
}
