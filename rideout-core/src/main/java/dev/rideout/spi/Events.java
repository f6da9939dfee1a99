package dev.rideout.spi;

import dev.rideout.CircuitHandle;
import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.Listener;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;

/** Hands one gate's events to its listeners, each through a mailbox of its own. */
final class Events {
    private static final Duration REJECTION_PERIOD = Duration.ofSeconds(1);
    private static final int MOST_BROKEN_PROVIDERS = 16;

    private final String name;
    private final Clock clock;
    private final List<Mailbox> mailboxes = new CopyOnWriteArrayList<>();
    private final LongAdder rejections = new LongAdder();
    private final AtomicBoolean reportDue = new AtomicBoolean();
    private final ReentrantLock watching = new ReentrantLock();
    private boolean closed;

    Events(String name, Clock clock) {
        this.name = name;
        this.clock = clock;
    }

    void add(Listener listener, CircuitHandle circuit) {
        Mailbox mailbox = new Mailbox(name, listener, clock);
        watching.lock();
        try {
            mailboxes.add(mailbox);
            if (!closed) {
                mailbox.tell(() -> listener.watch(circuit));
            }
        } finally {
            watching.unlock();
        }
    }

    void close(CircuitHandle circuit) {
        watching.lock();
        try {
            if (!closed) {
                closed = true;
                mailboxes.forEach(mailbox -> mailbox.tell(() -> mailbox.listener.unwatch(circuit)));
            }
        } finally {
            watching.unlock();
        }
    }

    void emit(Event event) {
        for (Mailbox mailbox : mailboxes) {
            mailbox.post(event);
        }
    }

    /** An event for each rejection would cost more than the rejection, so they are summed by the second. */
    void countRejection() {
        rejections.increment();
        if (!reportDue.get() && reportDue.compareAndSet(false, true)) {
            clock.schedule(REJECTION_PERIOD, this::reportRejections);
        }
    }

    private void reportRejections() {
        reportDue.set(false);
        long calls = rejections.sumThenReset();
        if (calls > 0) {
            emit(new Event.Rejected(name, clock.now(), calls));
        }
    }

    /** A listener that can't be loaded must not keep the application from its database. */
    void addProviders(CircuitHandle circuit) {
        Iterator<Listener> providers = ServiceLoader.load(Listener.class).iterator();
        for (int broken = 0; broken < MOST_BROKEN_PROVIDERS; broken++) {
            try {
                providers.forEachRemaining(listener -> add(listener, circuit));
                return;
            } catch (ServiceConfigurationError | LinkageError e) {
                LogListener.LOG.error(
                        "{}: a listener named in META-INF/services/dev.rideout.Listener can't be loaded: {}",
                        name,
                        Causes.describe(e.getCause() == null ? e : e.getCause()));
            }
        }
    }
}
