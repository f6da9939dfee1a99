package dev.rideout.outbox.engine;

import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outcome;
import dev.rideout.spi.Gate;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Runs a handler on threads of its own. Past {@code attempt-timeout} the handler is interrupted, but its key waits until it has
 * returned. One that seems to hang raises an alert.
 */
public final class HandlerThreads implements Destination {
    private static final Duration HUNG_AFTER = Duration.ofSeconds(55);
    private static final Duration CHECK_EVERY = Duration.ofSeconds(5);
    private static final Duration BETWEEN_ALERTS = Duration.ofMinutes(10);
    private static final int MOST_NAMED = 10;

    private record Run(String id, long began) {}

    private final Handler handler;
    private final Map<Thread, Run> runs = new ConcurrentHashMap<>();
    private final AtomicBoolean watching = new AtomicBoolean();
    private volatile @Nullable ExecutorService threads;
    private volatile @Nullable Gate gate;
    private volatile Clock clock = Clock.system();
    private String name = "";
    private Optional<Duration> timeout = Optional.empty();

    public HandlerThreads(Handler handler) {
        this.handler = handler;
    }

    /** Raises its alerts at this gate, and goes by that gate's clock. Call it before anything is sent. */
    public void alertAt(Gate alerts) {
        gate = alerts;
        clock = alerts.clock();
    }

    @Override
    public void start(String name, Policy policy) {
        if (threads != null) {
            throw new IllegalStateException(
                    "Another relay is running " + name + ": give each a Subscription of its own.");
        }
        threads = Executors.newCachedThreadPool(this::thread);
        this.name = name;
        timeout = policy.attemptTimeout();
    }

    @Override
    public CompletionStage<Outcome> send(Delivery delivery) {
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        ExecutorService running = threads;
        try {
            if (running == null) {
                throw new RejectedExecutionException("Closed");
            }
            running.execute(() -> outcome.complete(attempt(delivery)));
        } catch (RejectedExecutionException e) {
            outcome.complete(Outcome.unavailable(e));
        }
        return outcome;
    }

    /** Interrupts the handlers that are running. */
    @Override
    public void close() {
        ExecutorService running = threads;
        threads = null;
        if (running != null) {
            running.shutdownNow();
        }
    }

    private Outcome attempt(Delivery delivery) {
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        // Cancelling a FutureTask interrupts its thread only while it runs, so no later attempt can be hit.
        FutureTask<Boolean> task = new FutureTask<>(() -> outcome.complete(handle(delivery)));
        Optional<Clock.Task> alarm = timeout.map(limit -> clock.schedule(limit, () -> task.cancel(true)));
        runs.put(Thread.currentThread(), new Run(delivery.id(), clock.nanoTime()));
        watch(CHECK_EVERY);
        task.run();
        runs.remove(Thread.currentThread());
        alarm.ifPresent(Clock.Task::cancel);
        return outcome.isDone() ? outcome.join() : Outcome.of(new TimeoutException());
    }

    private Outcome handle(Delivery delivery) {
        try {
            handler.handle(delivery);
            return Outcome.delivered();
        } catch (Exception | Error e) {
            return Outcome.of(e);
        }
    }

    private void watch(Duration after) {
        if (!watching.get() && watching.compareAndSet(false, true)) {
            clock.schedule(after, this::check);
        }
    }

    private void check() {
        // A longer timeout of the user's says that long runs are normal here.
        Duration limit = timeout.map(CHECK_EVERY::plus)
                .filter(own -> own.compareTo(HUNG_AFTER) > 0)
                .orElse(HUNG_AFTER);
        long now = clock.nanoTime();
        List<Map.Entry<Thread, Run>> hung = runs.entrySet().stream()
                .filter(run -> now - run.getValue().began() >= limit.toNanos())
                .toList();
        Gate alerts = gate;
        if (!hung.isEmpty() && alerts != null && threads != null) {
            alerts.emit(new Event.Alert(
                    alerts.name(), alerts.now(), Event.Alert.Kind.HANDLER_STUCK, describe(hung, limit)));
        }
        watching.set(false);
        if (!runs.isEmpty() && threads != null) {
            watch(hung.isEmpty() ? CHECK_EVERY : BETWEEN_ALERTS);
        }
    }

    private static String describe(List<Map.Entry<Thread, Run>> hung, Duration limit) {
        return hung.size() + " of its handlers have run for over " + limit.toSeconds()
                + " s, and hold up their keys and "
                + "their places: "
                + hung.stream()
                        .limit(MOST_NAMED)
                        .map(run -> "message " + run.getValue().id() + " on thread "
                                + run.getKey().getId())
                        .collect(Collectors.joining(", "))
                + ". A thread dump shows where they wait. Set attempt-timeout to end such runs, or to allow longer ones.";
    }

    private Thread thread(Runnable work) {
        Thread thread = new Thread(work, "rideout-" + name + "-handler");
        thread.setDaemon(true);
        return thread;
    }
}
