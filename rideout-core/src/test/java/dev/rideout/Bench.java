package dev.rideout;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.rideout.Event.GaveUp.Reason;
import dev.rideout.spi.Gate;
import dev.rideout.testkit.clock.VirtualClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** A virtual clock, a seeded source of jitter and a record of events, for one test. */
public final class Bench {
    /** So that one test can hold the blocking and the async loop to the same behaviour. */
    public enum Mode {
        BLOCKING,
        ASYNC
    }

    public final VirtualClock clock = new VirtualClock();
    public final AtomicInteger attempts = new AtomicInteger();
    private final List<Event> events = new ArrayList<>();

    /** A policy from {@code key=value} pairs, without jitter unless one of them asks for it. */
    public static Policy policy(String... settings) {
        Policy.Builder policy = Policy.builder().set("jitter", "none").set("reconnect.jitter", "none");
        for (String setting : settings) {
            int equals = setting.indexOf('=');
            policy.set(setting.substring(0, equals), setting.substring(equals + 1));
        }
        return policy.build();
    }

    public Dependency.Builder builder(String name, String... settings) {
        return Dependency.builder(name, policy(settings))
                .clock(clock)
                .random(new Random(1))
                .listener(events::add);
    }

    public Dependency dependency(String... settings) {
        return builder("remote", settings).build();
    }

    public Gate.Builder gate(Policy policy) {
        return Gate.builder("remote", policy).clock(clock).random(new Random(1)).listener(events::add);
    }

    /** Throws a new failure at each attempt. */
    public Operation<String, Exception> failing(Supplier<? extends Exception> failure) {
        return failing(Integer.MAX_VALUE, failure);
    }

    /** Fails until that many attempts have been made in this test, then returns "ok". */
    public Operation<String, Exception> failing(int times, Supplier<? extends Exception> failure) {
        return () -> {
            if (attempts.incrementAndGet() <= times) {
                throw failure.get();
            }
            return "ok";
        };
    }

    public <T> T call(Mode mode, Dependency dependency, Operation<T, Exception> operation) throws Exception {
        return mode == Mode.BLOCKING ? dependency.call(operation) : get(dependency.callAsync(staged(operation)));
    }

    public <T> T callIdempotent(Mode mode, Dependency dependency, Operation<T, Exception> operation) throws Exception {
        return mode == Mode.BLOCKING
                ? dependency.callIdempotent(operation)
                : get(dependency.callIdempotentAsync(staged(operation)));
    }

    /** Fails the way a real client's stage does: wrapped in a CompletionException. */
    public static <T> Operation<CompletableFuture<T>, Exception> staged(Operation<T, Exception> operation) {
        return () -> {
            try {
                return completedFuture(operation.run());
            } catch (Exception e) {
                return CompletableFuture.<T>failedFuture(e).thenApply(result -> result);
            }
        };
    }

    /** A stage that gets its outcome after a while. */
    public <T> CompletableFuture<T> later(Duration delay, Callable<T> outcome) {
        CompletableFuture<T> stage = new CompletableFuture<>();
        clock.schedule(delay, () -> {
            try {
                stage.complete(outcome.call());
            } catch (Exception e) {
                stage.completeExceptionally(e);
            }
        });
        return stage;
    }

    public <T> T get(CompletableFuture<T> future) throws Exception {
        try {
            return clock.await(future);
        } catch (ExecutionException e) {
            throw (Exception) e.getCause();
        }
    }

    public <E extends Event> List<E> events(Class<E> type) {
        clock.runDue();
        return events.stream().filter(type::isInstance).map(type::cast).toList();
    }

    public List<Event.Alert.Kind> alerts() {
        return events(Event.Alert.class).stream().map(Event.Alert::kind).toList();
    }

    public List<CircuitState> states() {
        return events(Event.StateChanged.class).stream()
                .map(Event.StateChanged::to)
                .toList();
    }

    public List<Reason> reasons() {
        return events(Event.GaveUp.class).stream().map(Event.GaveUp::reason).toList();
    }
}
