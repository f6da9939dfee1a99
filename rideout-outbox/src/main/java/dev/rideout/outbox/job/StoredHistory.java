package dev.rideout.outbox.job;

import dev.rideout.outbox.engine.History;
import dev.rideout.outbox.store.Headers;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The part of a job's {@link History} that has no column of its own, as it is kept in {@code detail} until the job is
 * parked. Any relay can then go on comparing where another left off.
 *
 * @param nanos a reading of the scheduler's clock
 * @param millis the database's clock at about that moment. To write it is read later and to read it is read earlier,
 *     so that a failure never seems to have come before a success that it followed
 */
record StoredHistory(long nanos, long millis) {
    @Nullable
    String write(History history) {
        Map<String, String> values = new HashMap<>();
        values.put("wait_ms", Long.toString(history.lastWait().toMillis()));
        values.put("strikes", Integer.toString(history.strikes()));
        if (history.failedAt() != History.NEVER) {
            values.put("failed_ms", toMillis(history.failedAt()));
        }
        if (history.stalledSince() != History.NEVER) {
            values.put("stalled_ms", toMillis(history.stalledSince()));
        }
        return Headers.write(values);
    }

    /** What is missing or can't be read gives the job the benefit of the doubt. */
    History read(int attempts, int outages, @Nullable String text) {
        Map<String, String> values = Headers.read(text).orElse(Map.of());
        try {
            return new History(
                    attempts,
                    Duration.ofMillis(Long.parseLong(values.getOrDefault("wait_ms", "0"))),
                    outages,
                    Integer.parseInt(values.getOrDefault("strikes", "0")),
                    toNanos(values.get("failed_ms")),
                    toNanos(values.get("stalled_ms")));
        } catch (NumberFormatException e) {
            return History.of(attempts, Duration.ZERO);
        }
    }

    /** Rounded up, since the database's clock is rounded down. */
    private String toMillis(long time) {
        return Long.toString(millis + 1 - TimeUnit.NANOSECONDS.toMillis(nanos - time));
    }

    private long toNanos(@Nullable String time) {
        return time == null ? History.NEVER : nanos - TimeUnit.MILLISECONDS.toNanos(millis - Long.parseLong(time));
    }
}
