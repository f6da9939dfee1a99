package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** One attempt at one message: its form on the wire, and its outcome to come. */
final class Publication {
    private static final int MAX_SHORT_STRING = 255;
    static final int PERSISTENT = 2;
    static final String KEY_HEADER = "key";

    final String routingKey;
    final AMQP.BasicProperties properties;
    final byte[] body;
    final CompletableFuture<Outcome> outcome = new CompletableFuture<>();

    /** The broker acknowledged or rejected it, so its size is allowed. */
    volatile boolean answered;

    /** No queue took the message. The broker acknowledges it all the same. */
    volatile boolean returned;

    /** It was unconfirmed when the broker refused some message, which may be this one. */
    volatile boolean suspect;

    Publication(Delivery delivery) {
        this(delivery.topic(), properties(delivery), delivery.payload());
    }

    Publication(String routingKey, AMQP.BasicProperties properties, byte[] body) {
        this.routingKey = routingKey;
        this.properties = properties;
        this.body = body;
    }

    /** The failure of a message that no broker can take. */
    static Optional<Outcome> flaw(Delivery delivery) {
        if (isTooLong(delivery.topic())) {
            return tooLong("topic");
        }
        if (isTooLong(delivery.type())) {
            return tooLong("type");
        }
        if (isTooLong(delivery.id())) {
            return tooLong("id");
        }
        for (String name : delivery.headers().keySet()) {
            if (isTooLong(name)) {
                return tooLong("name of a header");
            }
            if (name.equals("CC") || name.equals("BCC")) {
                return Optional.of(
                        refused("RabbitMQ reads the header " + name + " as a list of routing keys. Rename it", ""));
            }
        }
        return Optional.empty();
    }

    static boolean isTooLong(@Nullable String text) {
        return text != null && text.getBytes(StandardCharsets.UTF_8).length > MAX_SHORT_STRING;
    }

    private static Optional<Outcome> tooLong(String part) {
        return Optional.of(refused("The " + part + " is over AMQP's limit of " + MAX_SHORT_STRING + " bytes", ""));
    }

    /** Another attempt would meet the same answer. */
    static Outcome refused(String error, String detail) {
        return new Outcome.Failed(error, detail, true);
    }

    int size() {
        return body.length;
    }

    /** Marks a message as the outbox's. It depends on the content, since a service may pass on another's properties. */
    static String stamp(String id, @Nullable String key, @Nullable String type, byte[] body) {
        CRC32C sum = new CRC32C();
        sum.update((id + "\0" + key + "\0" + type + "\0").getBytes(StandardCharsets.UTF_8));
        sum.update(body);
        return "rideout-" + Long.toHexString(sum.getValue());
    }

    private static AMQP.BasicProperties properties(Delivery delivery) {
        Map<String, Object> headers = new LinkedHashMap<>(delivery.headers());
        headers.remove(KEY_HEADER);
        if (delivery.key() != null) {
            headers.put(KEY_HEADER, delivery.key());
        }
        return new AMQP.BasicProperties.Builder()
                .messageId(delivery.id())
                .type(delivery.type())
                .appId(stamp(delivery.id(), delivery.key(), delivery.type(), delivery.payload()))
                .deliveryMode(PERSISTENT)
                .headers(headers)
                .build();
    }
}
