package dev.rideout.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** One message on its way. The first outcome stands. */
final class Attempt {
    final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    final long began = System.nanoTime();
    final String topic;

    /** Whose producer has the record, if any has. */
    volatile @Nullable Clients holder;

    private volatile @Nullable Delivery delivery;

    Attempt(Delivery delivery) {
        this.delivery = delivery;
        topic = delivery.topic();
    }

    /** A new record each time, since the producer seals the headers of one that it has seen. Null after the end. */
    @Nullable
    ProducerRecord<byte[], byte[]> toRecord() {
        Delivery message = delivery;
        if (message == null) {
            return null;
        }
        String key = message.key();
        var record = new ProducerRecord<>(topic, key == null ? null : key.getBytes(UTF_8), message.payload());
        Headers headers = record.headers();
        headers.add("id", message.id().getBytes(UTF_8));
        String type = message.type();
        if (type != null) {
            headers.add("type", type.getBytes(UTF_8));
        }
        message.headers().forEach((name, value) -> {
            if (!name.equals("id") && !name.equals("type")) {
                headers.add(name, value.getBytes(UTF_8));
            }
        });
        return record;
    }

    void end(Outcome result) {
        // An attempt stays listed until the next sweep, and its payload need not.
        delivery = null;
        outcome.complete(result);
    }

    boolean hasEnded() {
        return outcome.isDone();
    }
}
