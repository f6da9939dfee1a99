package dev.rideout.outbox.store;

import dev.rideout.outbox.engine.Work;
import org.jspecify.annotations.Nullable;

/**
 * A message in a destination's queue.
 *
 * @param bytes the size of its payload and headers
 * @param waitMillis how much of its last backoff is left
 */
@SuppressWarnings("ArrayRecordComponent")
public record Row(
        long position,
        int keyHash,
        int bytes,
        int attempts,
        long waitMillis,
        String id,
        String topic,
        @Nullable String key,
        @Nullable String type,
        long addedMillis,
        @Nullable String headers,
        byte[] payload)
        implements Work {

    /** Its bit in a set of {@link Lanes}. */
    public int lane() {
        return 1 << (keyHash % Lanes.COUNT);
    }

    @Override
    public String toString() {
        return "message " + id;
    }
}
