package dev.rideout.spi;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitOpenException;
import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.Policy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * The circuit, prober, ramp and event stream of one remote thing.
 *
 * <pre>{@code
 * Gate gate = Gate.builder("orders-db", policy).probe(() -> connect().close()).build();
 * Permit permit = gate.enter(deadline);
 * try {
 *     Connection connection = connect();
 *     permit.succeeded();
 *     return connection;
 * } catch (SQLException e) {
 *     permit.unreachable(e);
 *     throw e;
 * } finally {
 *     permit.release();
 * }
 * }</pre>
 */
public final class Gate implements CircuitHandle, AutoCloseable {
    private final String name;
    private final Kind kind;
    private final Policy policy;
    private final Clock clock;
    private final RandomGenerator random;
    private final Events events;
    private final Circuit circuit;

    private Gate(Builder builder) {
        name = builder.name;
        clock = builder.clock;
        random = builder.random;
        events = new Events(name, clock);
        kind = builder.kind;
        policy = builder.policy;
        Policy own = builder.boundsWaiting ? policy : policy.with(Map.of("max-waiting", "unlimited"));
        circuit = new Circuit(name, own, clock, random, builder.probe, events);
    }

    /** Starts a gate. The name appears in events, logs and errors, so it must hold no secret. */
    public static Builder builder(String name, Policy policy) {
        return new Builder(name, policy);
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Kind kind() {
        return kind;
    }

    @Override
    public Policy policy() {
        return policy;
    }

    /** The clock that this gate runs on. */
    public Clock clock() {
        return clock;
    }

    /** The source of this gate's jitter. */
    public RandomGenerator random() {
        return random;
    }

    @Override
    public CircuitState state() {
        return circuit.phase().state;
    }

    @Override
    public int waiting() {
        return circuit.admission.waiting();
    }

    @Override
    public long succeeded() {
        return circuit.health.successes();
    }

    @Override
    public long failed() {
        return circuit.health.failures();
    }

    @Override
    public Force forced() {
        return circuit.forced();
    }

    @Override
    public void force(Force force) {
        circuit.force(Objects.requireNonNull(force, "force"));
    }

    /**
     * Asks for a permit. The future is pending while the gate is reconnecting or the ramp is full, and fails with a
     * {@link dev.rideout.RejectedException}. Its dependents may run on a timer's thread, so they must not block.
     * Cancelling it withdraws the request; if it is too late to cancel, the permit is the caller's to end.
     */
    public CompletableFuture<Permit> admit(Deadline deadline) {
        return circuit.admission.admit(deadline);
    }

    /** Like {@link #admit}, but blocks and throws. An interrupt withdraws the request, and leaks no permit. */
    public Permit enter(Deadline deadline) throws InterruptedException {
        return circuit.admission.enter(deadline);
    }

    /**
     * The way in that takes no lock and allocates nothing. It gives a permit if the circuit is closed, and null if the
     * caller must ask {@link #admit}. The permit is shared between calls, so each verdict given to it counts.
     *
     * @param now a fresh reading of the clock's {@link Clock#nanoTime}
     */
    public @Nullable Permit pass(long now) {
        return circuit.admission.pass(now);
    }

    /** If the circuit is open, counts a rejected call and returns the exception for it. Takes no lock. */
    public @Nullable CircuitOpenException rejection() {
        return state() == CircuitState.OPEN ? circuit.admission.rejection() : null;
    }

    /**
     * Teaches the gate how long the server usually takes, so that after an outage it can tell a slow server from a
     * struggling one. Call it as an answer arrives. Takes no lock and allocates nothing.
     *
     * @param began the clock's {@link Clock#nanoTime} when the attempt began
     */
    public void timeAnswer(long began) {
        if (circuit.latency.isLearning() && state() == CircuitState.CLOSED) {
            circuit.latency.answered(clock.nanoTime() - began);
        }
    }

    /** The time to stamp on an event. */
    public Instant now() {
        return clock.now();
    }

    /** Sends an event to every listener, without waiting for any. */
    public void emit(Event event) {
        events.emit(event);
    }

    /** Adds a listener for the events from now on. */
    public void addListener(Listener listener) {
        events.add(Objects.requireNonNull(listener, "listener"), this);
    }

    /** Reports that an attempt, counted from 1, failed and that another follows. */
    public void retrying(int attempt, Duration wait, Throwable cause) {
        emit(new Event.Retrying(name, now(), attempt, wait, Causes.describe(cause)));
    }

    /** Emits the failure report of a call that ran out of attempts or time. */
    public void gaveUp(int attempts, Duration elapsed, Throwable cause) {
        gaveUp(attempts, elapsed, Event.GaveUp.Reason.LIMIT_REACHED, cause);
    }

    /** Emits the failure report of a call. */
    public void gaveUp(int attempts, Duration elapsed, Event.GaveUp.Reason reason, Throwable cause) {
        emit(new Event.GaveUp(name, now(), attempts, elapsed, reason, Causes.describe(cause)));
    }

    /** Reports a call that a {@link Bulkhead} shed. The gate reports those that it sheds itself. */
    public void shed() {
        emit(new Event.Shed(name, now()));
    }

    /** Tells the listeners that its owner has let go of it. Unlike {@link #close}, it leaves calls alone. */
    public void retire() {
        events.close(this);
    }

    /** Stops the prober and fails the waiters. From now on the circuit is open, with no alert. */
    @Override
    public void close() {
        circuit.shutDown();
        retire();
    }

    /** Collects the optional parts of a gate. */
    public static final class Builder {
        private final String name;
        private final Policy policy;
        private final List<Listener> listeners = new ArrayList<>();
        private Clock clock = Clock.system();
        private RandomGenerator random = () -> ThreadLocalRandom.current().nextLong();
        private @Nullable Probe probe;
        private Kind kind = Kind.DEPENDENCY;
        private boolean boundsWaiting = true;
        private boolean isolated;

        private Builder(String name, Policy policy) {
            if (name.isBlank()) {
                throw new IllegalArgumentException("A dependency needs a name, for its logs and alerts");
            }
            this.name = name;
            this.policy = Objects.requireNonNull(policy, "policy");
        }

        /** Replaces the system clock. */
        public Builder clock(Clock clock) {
            this.clock = Objects.requireNonNull(clock, "clock");
            return this;
        }

        /** Replaces the source of jitter. It must be safe for all the threads that use the gate. */
        public Builder random(RandomGenerator random) {
            this.random = Objects.requireNonNull(random, "random");
            return this;
        }

        /** Lets callers wait out an outage while one prober watches the server. */
        public Builder probe(Probe probe) {
            this.probe = Objects.requireNonNull(probe, "probe");
            return this;
        }

        /** Adds a listener. */
        public Builder listener(Listener listener) {
            listeners.add(Objects.requireNonNull(listener, "listener"));
            return this;
        }

        /** Says what the gate guards. */
        public Builder kind(Kind kind) {
            this.kind = Objects.requireNonNull(kind, "kind");
            return this;
        }

        /** Leaves {@code max-waiting} for the owner to enforce. */
        public Builder ownerBoundsWaiting() {
            boundsWaiting = false;
            return this;
        }

        /** Keeps events from the log, the journal and listeners on the class path. */
        public Builder isolated() {
            isolated = true;
            return this;
        }

        /** A closed gate. It starts no thread until something fails. */
        public Gate build() {
            Gate gate = new Gate(this);
            if (!isolated) {
                gate.addListener(new LogListener(clock));
                policy.journal().ifPresent(file -> gate.addListener(new Journal(gate, probe != null, file)));
                gate.events.addProviders(gate);
            }
            listeners.forEach(gate::addListener);
            return gate;
        }
    }
}
