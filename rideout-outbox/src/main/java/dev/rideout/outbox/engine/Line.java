package dev.rideout.outbox.engine;

import java.time.Duration;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The messages of one key, in order. A message with no key has a line to itself. Only its {@link KeyedQueue} changes it. */
public final class Line<T extends Work> {
    /** A message with what was stored of its earlier attempts. */
    record Entry<T>(T work, History history, Duration waitLeft) {}

    enum State {
        /** Its head is ready, or waits to be. */
        QUEUED,
        RUNNING,
        /** Its head is to be parked, and the owner has yet to say that this is done. */
        HELD,
        GONE
    }

    final @Nullable Object key;
    final ArrayDeque<Entry<T>> entries = new ArrayDeque<>(2);
    State state = State.QUEUED;
    History history = History.NONE;
    long bytes;
    long due;

    /** Counts the lines in the order in which they became ready. */
    long turn;

    Line(@Nullable Object key) {
        this.key = key;
    }

    public @Nullable Object key() {
        return key;
    }

    public T head() {
        return entries.getFirst().work();
    }

    public T last() {
        return entries.getLast().work();
    }

    public int size() {
        return entries.size();
    }

    public long bytes() {
        return bytes;
    }

    /** What its head has met. */
    public History history() {
        return history;
    }

    /** When its head may be tried next. */
    public long due() {
        return due;
    }

    /** Whether its head is under way, or about to be parked. */
    public boolean isBusy() {
        return state == State.RUNNING || state == State.HELD;
    }
}
