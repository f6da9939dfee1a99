package dev.rideout.outbox.relay;

import dev.rideout.outbox.store.Row;
import java.time.Duration;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The messages of one key. A message with no key has a line to itself. Only the {@link Window} changes it. */
final class Line {
    final @Nullable String key;
    /** While it is behind, it has seen all of its key up to this position. */
    long reached;
    /** The failed attempts of its head. */
    int attempts;
    /** Whether its head may no longer be in the table. */
    boolean inDoubt;

    final ArrayDeque<Row> rows = new ArrayDeque<>(2);
    long bytes;
    boolean behind;
    long due;
    Duration lastWait = Duration.ZERO;
    int outages;
    long deliveredAtOutage;

    Line(Row first) {
        key = first.key();
    }

    Row head() {
        return rows.getFirst();
    }
}
