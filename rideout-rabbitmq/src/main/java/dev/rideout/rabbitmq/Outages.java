package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.ShutdownSignalException;
import java.io.IOException;

/** Gives a class to each outage that an operator must mend, since the relay logs only a cause's class. */
@SuppressWarnings("serial")
final class Outages {
    static final class ExchangeNotFoundException extends IOException {
        ExchangeNotFoundException(String reply) {
            super(reply);
        }
    }

    static final class ExchangeForbiddenException extends IOException {
        ExchangeForbiddenException(String reply) {
            super(reply);
        }
    }

    static final class QueueNotFoundException extends IOException {
        QueueNotFoundException(String reply) {
            super(reply);
        }
    }

    static final class QueueForbiddenException extends IOException {
        QueueForbiddenException(String reply) {
            super(reply);
        }
    }

    /** A delivery stayed unacknowledged for longer than the broker's {@code consumer_timeout}. */
    static final class ConsumerTimeoutException extends IOException {
        ConsumerTimeoutException(String reply) {
            super(reply);
        }
    }

    /** The queue was deleted or its node is down, or on RabbitMQ 4.3 a delivery passed the consumer timeout. */
    static final class ConsumerCancelledException extends IOException {
        ConsumerCancelledException() {
            super("RabbitMQ cancelled the subscription");
        }
    }

    /** Someone else takes messages from the waiting queue, or it holds more than a consumer puts there. */
    static final class WaitingQueueUnreadException extends IOException {
        WaitingQueueUnreadException() {
            super("RabbitMQ did not deliver all of the waiting queue");
        }
    }

    /** The virtual host is missing, forbidden, or at its limit of connections. */
    static final class VirtualHostRefusedException extends IOException {
        VirtualHostRefusedException(String reply) {
            super(reply);
        }
    }

    static final class ResourceAlarmException extends IOException {
        ResourceAlarmException(String reason) {
            super("RabbitMQ blocks publishers: " + reason);
        }
    }

    private Outages() {}

    static IOException checked(Throwable cause) {
        return cause instanceof IOException e ? e : new IOException(cause.toString(), cause);
    }

    /** The text with which the broker closed the channel. It is empty for any other failure. */
    static String reply(IOException failure) {
        return failure.getCause() instanceof ShutdownSignalException signal
                        && signal.getReason() instanceof AMQP.Channel.Close close
                ? close.getReplyText()
                : "";
    }

    static Throwable named(Throwable failure) {
        // The client wraps the broker's answer in an IOException that says nothing.
        Throwable cause = failure.getCause() instanceof ShutdownSignalException wrapped ? wrapped : failure;
        Object answer = cause instanceof ShutdownSignalException signal ? signal.getReason() : null;
        if (answer instanceof AMQP.Channel.Close close) {
            String reply = close.getReplyText();
            if (close.getReplyCode() == AMQP.NOT_FOUND && !reply.startsWith("NOT_FOUND - no exchange")) {
                return new QueueNotFoundException(reply);
            } else if (reply.startsWith("ACCESS_REFUSED - access to queue")) {
                return new QueueForbiddenException(reply);
            } else if (reply.startsWith("PRECONDITION_FAILED - delivery acknowledgement")) {
                return new ConsumerTimeoutException(reply);
            } else if (close.getReplyCode() == AMQP.NOT_FOUND) {
                return new ExchangeNotFoundException(reply);
            } else if (close.getReplyCode() == AMQP.ACCESS_REFUSED) {
                return new ExchangeForbiddenException(reply);
            }
        }
        if (answer instanceof AMQP.Connection.Close close && close.getReplyCode() == AMQP.NOT_ALLOWED) {
            return new VirtualHostRefusedException(close.getReplyText());
        }
        return failure;
    }
}
