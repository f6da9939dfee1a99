package dev.rideout.outbox.consume;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.RejectedException;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.HandlerThreads;
import dev.rideout.outbox.engine.Rules;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one consumer's handler under its policy, for any number of threads. An outage never comes out of here: callers
 * wait at one circuit, and are let through again by its ramp.
 */
public final class Attempts implements AutoCloseable {
    private static final Duration SLICE = Duration.ofMillis(50);

    /** What the consumer must do with a message. */
    public sealed interface Verdict {}

    /** Acknowledge it. */
    public record Done() implements Verdict {}

    /** Offer it again after this wait, with its attempt counted up. */
    public record Retry(Duration after) implements Verdict {}

    /** Make it a dead letter, and then call {@link #parked}. */
    public record Park(int attempts, Outcome.Failed failure) implements Verdict {}

    /** Leave it unacknowledged: the consumer no longer wanted it. */
    public record Dropped() implements Verdict {}

    private final Policy policy;
    private final HandlerThreads threads;
    private final Gate gate;
    private final AtomicReference<@Nullable Instant> lostAt = new AtomicReference<>();
    private volatile boolean closed;

    public Attempts(String name, Handler handler, Policy policy, List<Listener> listeners) {
        this.policy = Rules.withDefaultAttempts(policy);
        threads = new HandlerThreads(handler);
        threads.start(name, policy);
        Gate.Builder builder =
                Gate.builder(name, policy).kind(CircuitHandle.Kind.CONSUMER).probe(threads::probe);
        listeners.forEach(builder::listener);
        gate = builder.build();
    }

    public Policy policy() {
        return policy;
    }

    /** Where the circuit of the handler's dependencies stands. */
    public CircuitState state() {
        return gate.state();
    }

    /** Makes attempts, with the policy's waits between them, until the verdict is not {@link Retry}. */
    public Verdict toTheEnd(Delivery delivery, BooleanSupplier wanted) throws InterruptedException {
        Duration waited = Duration.ZERO;
        for (Delivery next = delivery; ; next = next.again()) {
            Verdict verdict = once(next, waited, wanted);
            if (!(verdict instanceof Retry retry)) {
                return verdict;
            }
            waited = retry.after();
            pause(waited, wanted);
        }
    }

    /**
     * Makes the delivery's attempt, and repeats it for as long as it meets an outage.
     *
     * @param wanted asked before the handler runs and during waits. A handler that is running is left to finish
     */
    public Verdict once(Delivery delivery, BooleanSupplier wanted) throws InterruptedException {
        return once(delivery, Duration.ZERO, wanted);
    }

    /** Reports a dead letter that the broker has acknowledged. */
    public void parked(String id, Park park) {
        gate.emit(new Event.Parked(
                gate.name(), gate.now(), id, park.attempts(), park.failure().error()));
    }

    /** Reports that the broker can't be read, unless that is known. */
    public void brokerLost(Throwable failure) {
        if (lostAt.compareAndSet(null, gate.now())) {
            gate.emit(new Event.ConnectionLost(gate.name(), gate.now(), Causes.describe(failure)));
        }
    }

    /** Reports the end of {@link #brokerLost}, if there was one. */
    public void brokerBack() {
        Instant since = lostAt.getAndSet(null);
        if (since != null) {
            gate.emit(new Event.Reconnected(gate.name(), gate.now(), Duration.between(since, gate.now())));
        }
    }

    /** Interrupts the handlers that are running. Their failures count for nothing. */
    @Override
    public void close() {
        closed = true;
        gate.close();
        threads.close();
    }

    private Verdict once(Delivery delivery, Duration waited, BooleanSupplier wanted) throws InterruptedException {
        int outages = 0;
        while (!closed && wanted.getAsBoolean()) {
            Permit permit = permit();
            if (permit == null) {
                gate.clock().sleep(SLICE);
                continue;
            }
            Outcome outcome;
            try {
                if (!wanted.getAsBoolean()) {
                    break;
                }
                outcome = gate.clock().await(threads.send(delivery).toCompletableFuture());
                if (outcome instanceof Outcome.Unavailable unavailable) {
                    permit.unreachable(unavailable.cause());
                } else {
                    permit.succeeded();
                }
            } catch (ExecutionException e) {
                throw new IllegalStateException("A handler's outcome is never an exception", e);
            } finally {
                permit.release();
            }
            if (outcome instanceof Outcome.Delivered) {
                return new Done();
            } else if (outcome instanceof Outcome.Failed failure && !closed) {
                return judge(delivery.attempt(), failure, waited);
            }
            outages = Math.min(outages + 1, 1000);
            pause(policy.reconnect().next(outages, Duration.ZERO, gate.random()), wanted);
        }
        return new Dropped();
    }

    private Verdict judge(int attempt, Outcome.Failed failure, Duration waited) {
        if (failure.permanent() || attempt >= policy.maxAttempts()) {
            return new Park(attempt, failure);
        }
        Duration wait = policy.retry().next(attempt, waited, gate.random());
        gate.emit(new Event.Retrying(gate.name(), gate.now(), attempt, wait, failure.error()));
        return new Retry(wait);
    }

    private @Nullable Permit permit() throws InterruptedException {
        try {
            return gate.state() == CircuitState.OPEN ? null : gate.enter(Deadline.after(gate.clock(), SLICE));
        } catch (RejectedException e) {
            return null;
        }
    }

    private void pause(Duration wait, BooleanSupplier wanted) throws InterruptedException {
        Deadline end = Deadline.after(gate.clock(), wait);
        while (!end.passed() && !closed && wanted.getAsBoolean()) {
            gate.clock().sleep(end.remaining().compareTo(SLICE) < 0 ? end.remaining() : SLICE);
        }
    }
}
