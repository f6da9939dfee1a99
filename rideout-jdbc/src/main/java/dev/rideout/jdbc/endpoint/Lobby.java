package dev.rideout.jdbc.endpoint;

import java.util.concurrent.atomic.AtomicInteger;

/** Counts the callers who wait for one database, in front of its pool or behind it, so that they can be bounded. */
public final class Lobby {
    private final AtomicInteger waiting = new AtomicInteger();

    /** Lets a caller in unless {@code limit} are waiting already. One that gets in must {@link #leave}. */
    public boolean tryEnter(int limit) {
        return waiting.getAndUpdate(count -> count < limit ? count + 1 : count) < limit;
    }

    public void leave() {
        waiting.decrementAndGet();
    }
}
