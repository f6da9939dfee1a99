package dev.rideout.outbox;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A message that one destination has given up on, or a job that its worker has. See {@link DeadLetters} for an example.
 *
 * @param holdsKey whether its key's later messages wait for it at that destination
 * @param error the last failure, in words that hold no payload
 */
public record DeadLetter(
        String destination,
        String id,
        String topic,
        @Nullable String key,
        @Nullable String type,
        int attempts,
        Instant added,
        Instant parked,
        boolean holdsKey,
        String error) {

    /**
     * A dead letter with all that was kept of it.
     *
     * @param detail the exception's messages, or the start of the server's answer
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record Whole(DeadLetter letter, String detail, Map<String, String> headers, byte[] payload) {
        /** Leaves out what doesn't belong in a log. */
        @Override
        public String toString() {
            return letter.toString();
        }
    }
}
