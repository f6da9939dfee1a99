package dev.rideout.spi;

import dev.rideout.AlertWebhook;
import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.Listener;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One listener's bounded queue. It has a thread only while there are events in it. */
final class Mailbox {
    private static final int CAPACITY = 4096;
    /** Room that only alerts may use, so that a flood of retries can't push one out. */
    private static final int ALERT_ROOM = 64;

    private final String name;
    final Listener listener;
    private final Clock clock;
    private final ReentrantLock lock = new ReentrantLock();
    private final Queue<Event> queue = new ArrayDeque<>();
    private long dropped;
    private boolean delivering;
    private @Nullable ExitDelay exitDelay;
    private volatile boolean complained;

    Mailbox(String name, Listener listener, Clock clock) {
        this.name = name;
        this.listener = listener;
        this.clock = clock;
    }

    void post(Event event) {
        lock.lock();
        try {
            if (queue.size() >= CAPACITY + (event instanceof Event.Alert ? ALERT_ROOM : 0)) {
                dropped++;
                return;
            }
            if (queue.size() < CAPACITY) {
                markGap();
            }
            queue.add(event);
            if (!delivering) {
                try {
                    clock.execute(this::deliver);
                } catch (OutOfMemoryError noThread) {
                    // Whoever reports a trouble must outlive it. The event goes out with the next one.
                    return;
                }
                delivering = true;
            }
            if (exitDelay == null && isWorthDelayingExit(event)) {
                exitDelay = ExitDelay.begin();
            }
        } finally {
            lock.unlock();
        }
    }

    /** A program that fails in an outage may exit at once. Another clock might never run the delivery. */
    private boolean isWorthDelayingExit(Event event) {
        return (listener instanceof Journal || (listener instanceof AlertWebhook && event instanceof Event.Alert))
                && clock.equals(Clock.system());
    }

    private void deliver() {
        for (Event event = next(); event != null; event = next()) {
            Event current = event;
            tell(() -> listener.on(current));
        }
    }

    /** Calls the listener, whose failure is nobody else's. */
    void tell(Runnable call) {
        try {
            call.run();
        } catch (Exception | Error e) {
            if (!complained) {
                complained = true;
                LogListener.LOG.warn(
                        "{}: the listener {} threw {}. It still gets events; this is logged once.",
                        name,
                        listener.getClass().getName(),
                        Causes.describe(e));
            }
        }
    }

    private @Nullable Event next() {
        lock.lock();
        try {
            if (queue.isEmpty()) {
                markGap();
            }
            delivering = !queue.isEmpty();
            if (!delivering && exitDelay != null) {
                exitDelay.end();
                exitDelay = null;
            }
            return queue.poll();
        } finally {
            lock.unlock();
        }
    }

    private void markGap() {
        if (dropped > 0) {
            queue.add(new Event.Dropped(name, clock.now(), dropped));
            dropped = 0;
        }
    }
}
