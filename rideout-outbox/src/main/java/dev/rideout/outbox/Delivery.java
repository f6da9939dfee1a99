package dev.rideout.outbox;

import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A message as it is handed to a destination or a handler.
 *
 * <pre>{@code
 * Handler audit = delivery -> log.append(delivery.id(), delivery.text());
 * }</pre>
 *
 * @param id the same in every delivery of this message, so that a receiver can drop duplicates
 * @param payload not a copy, so don't change it
 * @param added when the producer added the message
 * @param attempt counted from 1. An attempt that met an outage doesn't count
 */
@SuppressWarnings("ArrayRecordComponent")
public record Delivery(
        String id,
        String topic,
        @Nullable String key,
        @Nullable String type,
        Map<String, String> headers,
        byte[] payload,
        Instant added,
        int attempt) {

    /** The payload, read as UTF-8. */
    public String text() {
        return new String(payload, StandardCharsets.UTF_8);
    }

    /** The same message, for its next attempt. */
    public Delivery again() {
        return new Delivery(id, topic, key, type, headers, payload, added, attempt + 1);
    }

    /** Leaves out the key, the headers and the payload, which don't belong in a log. */
    @Override
    public String toString() {
        return "message " + id;
    }
}
