package dev.rideout.outbox.relay;

import dev.rideout.outbox.store.Row;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.IntToLongFunction;
import java.util.function.Predicate;

/** The topics that have nowhere to go. One message tries each at a time, and the others can be put out of the window. */
final class HeldTopics {
    private static final int KEY_MASK = (1 << 26) - 1;

    private static final class Hold {
        long until;
        int trials;
        boolean evicted;
    }

    private final IntToLongFunction pause;
    private final Map<String, Hold> holds = new HashMap<>();
    /** Keys that the scan passes over, by part of their hash. An unlucky other key waits with them. */
    private final BitSet evictedKeys = new BitSet();

    private boolean stale;

    /** {@code pause} gives the nanoseconds to wait after a trial, counted from 1. */
    HeldTopics(IntToLongFunction pause) {
        this.pause = pause;
    }

    /** When a message of this topic may be sent, which is zero unless the topic is held. */
    long until(String topic) {
        Hold hold = holds.isEmpty() ? null : holds.get(topic);
        return hold == null ? 0 : hold.until;
    }

    /** A message of this topic is being sent. If that is a trial, the others wait for the next. */
    void trying(String topic, long now) {
        Hold hold = holds.isEmpty() ? null : holds.get(topic);
        if (hold != null) {
            hold.trials = Math.min(hold.trials + 1, 1000);
            hold.until = now + pause.applyAsLong(hold.trials);
        }
    }

    /** Returns whether that is news. */
    boolean hold(String topic, long now) {
        boolean news = holds.putIfAbsent(topic, new Hold()) == null;
        if (news) {
            trying(topic, now);
        }
        return news;
    }

    void lift(String topic) {
        Hold hold = holds.remove(topic);
        stale |= hold != null && hold.evicted;
    }

    /** Says of each head of a line whether it must go, and notes those that do. It spares one for each topic. */
    Predicate<Row> eviction() {
        Set<Hold> spared = new HashSet<>();
        return head -> {
            Hold hold = holds.get(head.topic());
            if (hold == null || spared.add(hold)) {
                return false;
            }
            hold.evicted = true;
            if (head.key() != null) {
                evictedKeys.set(head.keyHash() & KEY_MASK);
            }
            return true;
        };
    }

    /** Whether an earlier message of its key may have been put out. */
    boolean blocks(Row row) {
        return row.key() != null && evictedKeys.get(row.keyHash() & KEY_MASK);
    }

    /** Whether a topic whose messages were put out is open again. */
    boolean isStale() {
        return stale;
    }
}
