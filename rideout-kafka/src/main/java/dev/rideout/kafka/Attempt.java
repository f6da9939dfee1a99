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
    final byte @Nullable [] key;

    /** Whose producer has the record, if any has. */
    volatile @Nullable Clients holder;

    private volatile @Nullable Delivery delivery;

    Attempt(Delivery delivery) {
        this.delivery = delivery;
        topic = delivery.topic();
        key = delivery.key() == null ? null : delivery.key().getBytes(UTF_8);
        if (!isText(delivery.key())
                || !isText(delivery.type())
                || !delivery.headers().entrySet().stream()
                        .allMatch(header -> isText(header.getKey()) && isText(header.getValue()))) {
            // Encoding would put a question mark there, and so merge different keys.
            end(new Outcome.Failed(
                    "Its key, type or a header has half of a surrogate pair, which UTF-8 can't hold", "", true));
        }
    }

    private static boolean isText(@Nullable String text) {
        return text == null || text.codePoints().noneMatch(point -> Character.getType(point) == Character.SURROGATE);
    }

    /** A new record each time, since the producer seals the headers of one that it has seen. Null after the end. */
    @Nullable
    ProducerRecord<byte[], byte[]> toRecord() {
        Delivery message = delivery;
        if (message == null) {
            return null;
        }
        boolean tombstone =
                message.payload().length == 0 && "true".equals(message.headers().get(Envelope.TOMBSTONE));
        var record = new ProducerRecord<byte[], byte[]>(topic, key, tombstone ? null : message.payload());
        Headers headers = record.headers();
        headers.add("id", message.id().getBytes(UTF_8));
        String type = message.type();
        if (type != null) {
            headers.add("type", type.getBytes(UTF_8));
        }
        message.headers().forEach((name, value) -> {
            if (!name.equals("id") && !name.equals("type") && !name.equals(Envelope.TOMBSTONE)) {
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
