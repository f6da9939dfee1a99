package dev.rideout.outbox.relay;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a destination's sender and clerk share. The lock guards all of it, and is never held across I/O. */
final class Desk {
    final ReentrantLock lock = new ReentrantLock();
    final Condition forSender = lock.newCondition();
    final Condition forClerk = lock.newCondition();
    final Window window;
    final Patience patience = new Patience();

    /** The highest position that any queue is known to have. */
    long reach;

    /** Nothing is sent from then on, since another relay may have taken over. */
    long leaseEnds;

    /** Attempts under way. */
    int sending;

    /** Results that the clerk has taken, and not yet stored. */
    int recording;

    /** When the oldest result that the clerk hasn't taken came in. */
    long firstResult;

    /** Whether the last outcome was an outage. */
    boolean refused;

    /** Since when the destination has been unavailable without a break, or {@link Long#MAX_VALUE}. */
    long downSince = Long.MAX_VALUE;

    boolean stopping;

    /** The relay has stopped waiting for the attempts under way. */
    boolean abandoned;

    private final long origin = System.nanoTime();

    Desk(Route route) {
        window = new Window(
                route.policy(),
                Window.Limits.DEFAULT,
                () -> ThreadLocalRandom.current().nextLong());
    }

    /** Never negative, so that times compare plainly. */
    long now() {
        return System.nanoTime() - origin;
    }

    <T extends @Nullable Object> T get(Supplier<T> reading) {
        lock.lock();
        try {
            return reading.get();
        } finally {
            lock.unlock();
        }
    }

    /** Makes a change, and lets both threads look at it. */
    void change(Runnable change) {
        lock.lock();
        try {
            change.run();
            forSender.signal();
            forClerk.signal();
        } finally {
            lock.unlock();
        }
    }
}
