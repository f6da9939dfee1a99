package dev.rideout.spring.actuate;

import dev.rideout.micrometer.OutboxMeters;
import dev.rideout.spring.messaging.Messaging;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.SmartLifecycle;

/** Has {@link OutboxMeters} while the context runs, from the time that the application has an outbox. */
final class BacklogMeters implements SmartLifecycle {
    private static final Executor LATER = CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS);

    private final MeterRegistry registry;
    private final ObjectProvider<Messaging> messaging;
    private final String name;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile boolean running;
    private @Nullable OutboxMeters meters;

    BacklogMeters(MeterRegistry registry, ObjectProvider<Messaging> messaging, String name) {
        this.registry = registry;
        this.messaging = messaging;
        this.name = name;
    }

    @Override
    public void start() {
        running = true;
        messaging.ifAvailable(this::attach);
    }

    private void attach(Messaging source) {
        lock.lock();
        try {
            if (!running || meters != null) {
                return;
            }
            // An application that only adds messages opens its outbox with the first of them.
            source.outbox()
                    .ifPresentOrElse(
                            outbox -> {
                                meters = OutboxMeters.of(registry, name, outbox);
                                source.relay().ifPresent(meters::watch);
                            },
                            () -> LATER.execute(() -> attach(source)));
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void stop() {
        lock.lock();
        try {
            running = false;
            if (meters != null) {
                meters.close();
                meters = null;
            }
        } finally {
            lock.unlock();
        }
    }

    @Override
    public boolean isRunning() {
        return running;
    }
}
