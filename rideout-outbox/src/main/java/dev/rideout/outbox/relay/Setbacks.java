package dev.rideout.outbox.relay;

import dev.rideout.outbox.engine.History;
import dev.rideout.outbox.engine.Line;
import dev.rideout.outbox.store.Row;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Remembers the failures of messages that have left the window, until they are read again. The table has only their attempts,
 * and perhaps not the last. Without the rest, relays that often swap lanes would never gather enough evidence against a message.
 */
final class Setbacks {
    record Setback(History history, Duration waitLeft) {}

    private record Kept(History history, long due, boolean doubted) {}

    private static final Setback NONE = new Setback(History.NONE, Duration.ZERO);

    private final int limit;
    private final Map<Long, Kept> kept = new LinkedHashMap<>();

    Setbacks(int limit) {
        this.limit = limit;
    }

    void remember(Line<Row> line) {
        if (line.history().hasFailed() && !line.isBusy()) {
            kept.put(line.head().position(), new Kept(line.history(), line.due(), false));
            if (kept.size() > limit) {
                kept.remove(kept.keySet().iterator().next());
            }
        }
    }

    /** What is known of a row that has just been read. Another relay may have got further with it. */
    Setback take(Row row, long now) {
        Kept own = kept.isEmpty() ? null : kept.remove(row.position());
        if (own != null && !own.doubted() && own.history().attempts() >= row.attempts()) {
            return new Setback(own.history(), Duration.ofNanos(own.due() - now));
        }
        Duration wait = Duration.ofMillis(row.waitMillis());
        if (own != null && own.history().attempts() == row.attempts()) {
            return new Setback(own.history(), wait);
        }
        return row.attempts() == 0 ? NONE : new Setback(History.of(row.attempts(), Duration.ZERO), wait);
    }

    /**
     * An operator may have given any message all its attempts again, so the table's attempts and waits count.
     *
     * @param unrecorded the positions whose last failure the table hasn't heard of
     */
    void doubtAllBut(Set<Long> unrecorded) {
        kept.replaceAll((position, own) -> new Kept(own.history(), own.due(), !unrecorded.contains(position)));
    }
}
