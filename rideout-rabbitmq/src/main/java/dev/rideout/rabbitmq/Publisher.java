package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ShutdownSignalException;
import dev.rideout.outbox.Outcome;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Publishes on one connection, so that a message which the broker refuses harms no other.
 *
 * <p>The broker refuses a message by closing its channel, without saying which it was, and it doesn't announce its size
 * limit. So a doubtful message travels alone, on a channel of its own: one that is larger than any so far, or whose
 * topic was forbidden before. If the shared channel is closed all the same, its unconfirmed messages go again, alone.
 */
final class Publisher {
    private static final int MAX_FORBIDDEN_TOPICS = 1000;

    private final Connection connection;
    private final String exchange;
    private final Consumer<Publication> again;
    private final Consumer<Throwable> onOutage;
    private final Set<String> forbiddenTopics = ConcurrentHashMap.newKeySet();
    private @Nullable ConfirmedChannel shared;
    private @Nullable ConfirmedChannel solo;
    private @Nullable Channel questions;
    private int largestAnswered;

    Publisher(Connection connection, String exchange, Consumer<Publication> again, Consumer<Throwable> onOutage) {
        this.connection = connection;
        this.exchange = exchange;
        this.again = again;
        this.onOutage = onOutage;
    }

    Connection connection() {
        return connection;
    }

    void publish(Publication message) throws IOException, InterruptedException {
        boolean wasForbidden = forbiddenTopics.remove(message.routingKey);
        if (message.suspect || wasForbidden || message.size() > largestAnswered) {
            publishAlone(message);
            return;
        }
        if (shared == null || !shared.isOpen()) {
            shared = open(this::sharedClosed);
        }
        shared.publish(exchange, message);
    }

    private void publishAlone(Publication message) throws IOException, InterruptedException {
        if (solo == null || !solo.isOpen()) {
            solo = open(this::soloClosed);
        }
        solo.publish(exchange, message);
        solo.awaitAnswers();
        if (message.answered) {
            largestAnswered = Math.max(largestAnswered, message.size());
        }
    }

    /**
     * The client's reader takes a channel's lock just after it hands over a reply. If a blocked write had the lock by
     * then, the reader would never get to the alarm that blocks it. A reply on another channel shows that it is past.
     */
    private ConfirmedChannel open(BiConsumer<ShutdownSignalException, List<Publication>> onClose) throws IOException {
        ConfirmedChannel opened = new ConfirmedChannel(connection, onClose);
        questions().basicQos(0);
        return opened;
    }

    /** A round trip that publishes nothing. The nameless exchange always exists, and can't be asked for. */
    void probe() throws IOException {
        if (exchange.isEmpty()) {
            questions().basicQos(0);
        } else {
            questions().exchangeDeclarePassive(exchange);
        }
    }

    private Channel questions() throws IOException {
        if (questions == null) {
            questions = Queues.channel(connection);
        }
        return questions;
    }

    private void sharedClosed(ShutdownSignalException cause, List<Publication> unconfirmed) {
        if (refusal(cause) == null) {
            onOutage.accept(cause);
            return;
        }
        for (Publication message : unconfirmed) {
            message.suspect = true;
            again.accept(message);
        }
    }

    private void soloClosed(ShutdownSignalException cause, List<Publication> unconfirmed) {
        AMQP.Channel.Close refusal = refusal(cause);
        if (refusal == null) {
            onOutage.accept(cause);
            return;
        }
        for (Publication message : unconfirmed) {
            message.outcome.complete(judge(message, refusal));
        }
    }

    private Outcome judge(Publication message, AMQP.Channel.Close refusal) {
        if (refusal.getReplyCode() == AMQP.ACCESS_REFUSED) {
            if (forbiddenTopics.size() < MAX_FORBIDDEN_TOPICS) {
                forbiddenTopics.add(message.routingKey);
            }
            return new Outcome.Unroutable("RabbitMQ's topic permissions forbid this topic");
        }
        // The broker's own words may quote a header, so they stay out of the part that is logged.
        String error = refusal.getReplyText().contains("message size")
                ? "The payload of " + message.size() + " bytes is over RabbitMQ's max_message_size"
                : "RabbitMQ refused the message with PRECONDITION_FAILED";
        return Publication.refused(error, refusal.getReplyText());
    }

    /** The broker's answer, if it is about one message and not about the exchange or the connection. */
    private static AMQP.Channel.@Nullable Close refusal(ShutdownSignalException cause) {
        if (cause.getReason() instanceof AMQP.Channel.Close close) {
            boolean topicForbidden = close.getReplyCode() == AMQP.ACCESS_REFUSED
                    && close.getReplyText().contains("access to topic '");
            return topicForbidden || close.getReplyCode() == AMQP.PRECONDITION_FAILED ? close : null;
        }
        return null;
    }
}
