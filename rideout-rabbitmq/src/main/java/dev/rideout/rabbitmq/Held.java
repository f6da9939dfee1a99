package dev.rideout.rabbitmq;

import dev.rideout.outbox.engine.Work;
import org.jspecify.annotations.Nullable;

/** A message that the consumer has yet to finish. Its fields change only under the dispatcher's lock. */
final class Held implements Work {
    final Received message;

    /** Null if it has no order. */
    final @Nullable String key;

    /** What keeps it in the broker. Null once that is acknowledged, or its connection has ended. */
    volatile @Nullable Receipt receipt;

    volatile Progress progress;

    /** Whether a consumer that may have crashed had it before, and no run of it has ended here. */
    volatile boolean suspect;

    Held(Received message, @Nullable String key, Receipt receipt, Progress progress) {
        this.message = message;
        this.key = key;
        this.receipt = receipt;
        this.progress = progress;
    }

    @Override
    public String id() {
        return message.id;
    }

    @Override
    public String topic() {
        return message.topic();
    }

    boolean isConnected() {
        Receipt current = receipt;
        return current != null && current.session().isAlive();
    }
}
