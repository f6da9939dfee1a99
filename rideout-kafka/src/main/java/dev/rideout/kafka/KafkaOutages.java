package dev.rideout.kafka;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.spi.Causes;
import java.net.ConnectException;
import org.apache.kafka.common.errors.RetriableException;

/** Makes an outage of what a Kafka client throws while its brokers are away, such as a handler's own producer. */
record KafkaOutages(Handler handler) implements Handler {
    static boolean isOne(Throwable failure) {
        return Causes.chain(failure).stream().anyMatch(RetriableException.class::isInstance);
    }

    static ConnectException outage(Throwable cause) {
        ConnectException outage = new ConnectException("A Kafka client can't work for now");
        outage.initCause(cause);
        return outage;
    }

    @Override
    public void handle(Delivery delivery) throws Exception {
        try {
            handler.handle(delivery);
        } catch (Exception e) {
            throw isOne(e) ? outage(e) : e;
        }
    }
}
