package dev.rideout.kafka;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.PermanentFailureException;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/** Deserializes before each attempt. A deserializer is written for a consumer's one thread, so calls take turns. */
final class Deserializing<T extends @Nullable Object> implements Handler {
    private final Deserializer<T> deserializer;
    private final ValueHandler<T> handler;
    private final ReentrantLock lock = new ReentrantLock();

    Deserializing(Deserializer<T> deserializer, ValueHandler<T> handler) {
        this.deserializer = Objects.requireNonNull(deserializer, "deserializer");
        this.handler = Objects.requireNonNull(handler, "handler");
    }

    @Override
    public void handle(Delivery delivery) throws Exception {
        Envelope envelope = Envelope.of(delivery);
        T value;
        lock.lockInterruptibly();
        try {
            value = deserializer.deserialize(delivery.topic(), envelope.headers(), envelope.value());
        } catch (Exception | StackOverflowError e) {
            // A schema registry that is away says nothing about the record.
            if (Outcome.of(e) instanceof Outcome.Unavailable) {
                throw e;
            }
            if (KafkaOutages.isOne(e)) {
                throw KafkaOutages.outage(e);
            }
            throw new PermanentFailureException("The value can't be deserialized", e);
        } finally {
            lock.unlock();
        }
        handler.handle(delivery, value);
    }
}
