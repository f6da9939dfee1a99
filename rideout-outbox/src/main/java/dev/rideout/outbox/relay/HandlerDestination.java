package dev.rideout.outbox.relay;

import dev.rideout.Clock;
import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outcome;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Runs a handler on threads of its own. Past {@code attempt-timeout} the handler is interrupted, but its key waits until
 * it has returned.
 */
public final class HandlerDestination implements Destination {
    private final Handler handler;
    private volatile @Nullable ExecutorService threads;
    private String name = "";
    private Optional<Duration> timeout = Optional.empty();

    public HandlerDestination(Handler handler) {
        this.handler = handler;
    }

    /** Parking a message takes a person to undo, so by default it gets more attempts than a call does. */
    public static Policy withTenAttempts(Policy policy) {
        return policy.isSet("max-attempts") ? policy : policy.with(Map.of("max-attempts", "10"));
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
        Optional<Clock.Task> alarm = timeout.map(limit -> Clock.system().schedule(limit, () -> task.cancel(true)));
        task.run();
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

    private Thread thread(Runnable work) {
        Thread thread = new Thread(work, "rideout-" + name + "-handler");
        thread.setDaemon(true);
        return thread;
    }
}
