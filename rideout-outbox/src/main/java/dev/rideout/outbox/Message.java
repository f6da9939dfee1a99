package dev.rideout.outbox;

import dev.rideout.outbox.store.Text;
import dev.rideout.spi.Settings;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a producer adds to the outbox. It is immutable: each method returns a changed copy, or throws {@link
 * IllegalArgumentException} for a value that can't be stored.
 *
 * <pre>{@code
 * outbox.add(connection, Message.to("orders").key(customerId).type("OrderPlaced").payload(json));
 * }</pre>
 */
public final class Message {
    private static final Pattern HEADER_NAME = Pattern.compile("[\\w!#$%&'*+.^`|~-]{1,255}");

    final String topic;
    final @Nullable String key;
    final @Nullable String type;
    final Map<String, String> headers;
    final byte[] payload;

    private Message(
            String topic, @Nullable String key, @Nullable String type, Map<String, String> headers, byte[] payload) {
        this.topic = topic;
        this.key = key;
        this.type = type;
        this.headers = headers;
        this.payload = payload;
    }

    /** An empty message for a topic of up to 255 characters. */
    public static Message to(String topic) {
        return new Message(Text.name("topic", topic), null, null, Map.of(), new byte[0]);
    }

    /** Messages with the same key arrive in order, whatever their topics. Without a key there is no order. */
    public Message key(String key) {
        return new Message(topic, Text.name("key", key), type, headers, payload);
    }

    /** See {@link #key(String)}. */
    public Message key(long key) {
        return key(Long.toString(key));
    }

    /** See {@link #key(String)}. */
    public Message key(UUID key) {
        return key(key.toString());
    }

    /** What kind of event it is, for the receiver. */
    public Message type(String type) {
        return new Message(topic, key, Text.name("type", type), headers, payload);
    }

    /** Sets a header, such as {@code traceparent}. Its name must be valid in HTTP too. */
    public Message header(String name, String value) {
        return headers(Map.of(name, value));
    }

    /** Sets several headers, such as those that a tracing library has injected. */
    public Message headers(Map<String, String> more) {
        Map<String, String> all = new LinkedHashMap<>(headers);
        more.forEach((name, value) -> {
            if (!HEADER_NAME.matcher(name).matches()) {
                throw Settings.invalid("a header's name", name, "up to 255 letters, digits and marks such as - and _");
            }
            all.put(name, Text.whole("header", value));
        });
        return new Message(topic, key, type, Collections.unmodifiableMap(all), payload);
    }

    /** The payload, which is copied. */
    public Message payload(byte[] bytes) {
        return new Message(topic, key, type, headers, bytes.clone());
    }

    /**
     * Makes it a tombstone, which deletes its key from a compacted Kafka topic: a record with no value. Any other
     * destination gets an empty payload and the header {@code rideout-tombstone}.
     */
    public Message tombstone() {
        return header("rideout-tombstone", "true").payload(new byte[0]);
    }

    /** The payload, as UTF-8. */
    public Message payload(String text) {
        return new Message(topic, key, type, headers, text.getBytes(StandardCharsets.UTF_8));
    }
}
