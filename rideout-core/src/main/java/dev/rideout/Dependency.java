package dev.rideout;

import dev.rideout.spi.Gate;
import dev.rideout.spi.Probe;
import dev.rideout.spi.Scope;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * One remote thing, with its circuit, retry budget and bulkhead. Make one for each and share it between threads.
 *
 * <pre>{@code
 * Dependency payments = Dependency.of("payments", Policy.defaults());
 * Receipt receipt = payments.callIdempotent(() -> client.fetch(id));   // retried on any transient failure
 * payments.call(() -> client.charge(order));                           // retried only if provably never applied
 * }</pre>
 *
 * <p>A call that gives up throws the last attempt's own exception, with an {@link AttemptHistory} attached. A {@link
 * RejectedException} from this dependency means that no attempt was made.
 */
public final class Dependency implements AutoCloseable {
    private final Parts parts;

    private Dependency(Parts parts) {
        this.parts = parts;
    }

    /** A dependency with the built-in rules and no probe. */
    public static Dependency of(String name, Policy policy) {
        return builder(name, policy).build();
    }

    /** Starts a dependency. The name appears in events, logs and errors. */
    public static Builder builder(String name, Policy policy) {
        return new Builder(name, policy);
    }

    /**
     * The time left to the attempt that is running on this thread; empty outside any. A blocking attempt is never
     * interrupted, so give this to the client as its timeout.
     */
    public static Optional<Duration> timeLeft() {
        return Scope.current().remaining();
    }

    /** Makes one remote operation, and retries it only after a failure that proves it was never applied. */
    public <T extends @Nullable Object, X extends Exception> T call(Operation<T, X> operation) throws X {
        return BlockingCall.<T, X>run(parts, operation, false, null);
    }

    /** Makes an operation that is safe to repeat, and retries it after any failure that is not permanent. */
    public <T extends @Nullable Object, X extends Exception> T callIdempotent(Operation<T, X> operation) throws X {
        return BlockingCall.<T, X>run(parts, operation, true, null);
    }

    /**
     * Like {@link #call}, for an operation that returns without blocking. An attempt that outlasts {@code
     * attempt-timeout}, or a deadline that you set, is cancelled, and fails with a {@link java.util.concurrent.TimeoutException}.
     * Cancelling the returned future cancels the running attempt, and no other follows.
     */
    public <T extends @Nullable Object> CompletableFuture<T> callAsync(
            Operation<? extends CompletionStage<T>, ?> operation) {
        return new AsyncCall<T>(parts, operation, false, null).start();
    }

    /** Like {@link #callAsync}, with the retries of {@link #callIdempotent}. */
    public <T extends @Nullable Object> CompletableFuture<T> callIdempotentAsync(
            Operation<? extends CompletionStage<T>, ?> operation) {
        return new AsyncCall<T>(parts, operation, true, null).start();
    }

    /**
     * Calls that answer from the fallback when the dependency is unavailable. It never hides a permanent failure, an
     * interrupt, or a write that may have been applied.
     */
    public <T extends @Nullable Object> WithFallback<T> withFallback(
            Function<? super Exception, ? extends T> fallback) {
        return new WithFallback<>(parts, Objects.requireNonNull(fallback, "fallback"));
    }

    /** The name given when it was made. */
    public String name() {
        return parts.gate.name();
    }

    /** The policy given when it was made. */
    public Policy policy() {
        return parts.policy;
    }

    /** Where its circuit stands. */
    public CircuitState state() {
        return parts.gate.state();
    }

    /** Its circuit, to watch or to force. */
    public CircuitHandle circuit() {
        return parts.gate;
    }

    /** Adds a listener for the events from now on. */
    public void addListener(Listener listener) {
        parts.gate.addListener(listener);
    }

    /** Stops the prober, and fails waiting and later calls with {@link CircuitOpenException}. */
    @Override
    public void close() {
        parts.gate.close();
    }

    /** Collects the optional parts of a dependency. */
    public static final class Builder {
        private final Policy policy;
        private final Gate.Builder gate;
        private final List<Rules.Rule> forExceptions = new ArrayList<>();
        private final List<Rules.Rule> forResults = new ArrayList<>();
        private Consumer<Object> discard = result -> {};
        private Executor executor = Runnable::run;

        private Builder(String name, Policy policy) {
            this.policy = policy;
            gate = Gate.builder(name, policy);
        }

        /**
         * Adds a rule for exceptions of a type, wrapped or not. It answers null to leave the matter to later rules and
         * the built-in ones. No rule can make SQLState 08007 or an interrupt retryable.
         */
        public <X extends Exception> Builder onException(Class<X> type, Function<? super X, @Nullable Failure> rule) {
            forExceptions.add(rule(type, rule));
            return this;
        }

        /** Adds a rule for results of a type. It answers null for a good one. */
        public <R> Builder onResult(Class<R> type, Function<? super R, @Nullable Failure> rule) {
            forResults.add(rule(type, rule));
            return this;
        }

        /** Treats a null result as this failure. */
        public Builder onNullResult(Failure failure) {
            Objects.requireNonNull(failure, "failure");
            forResults.add(new Rules.Rule(Objects::isNull, result -> failure));
            return this;
        }

        /** Releases results of a type that the caller will never see: those retried, and those that came too late. */
        public <R> Builder onDiscard(Class<R> type, Consumer<? super R> release) {
            Objects.requireNonNull(release, "release");
            discard = discard.andThen(result -> {
                if (type.isInstance(result)) {
                    release.accept(type.cast(result));
                }
            });
            return this;
        }

        /** Lets callers wait out a failure to connect, while one prober watches the server. */
        public Builder probe(Probe probe) {
            gate.probe(probe);
            return this;
        }

        /** Adds a listener. */
        public Builder listener(Listener listener) {
            gate.listener(listener);
            return this;
        }

        /** Starts the async attempts that follow a wait. Without it they start on the clock's workers. */
        public Builder executor(Executor executor) {
            this.executor = Objects.requireNonNull(executor, "executor");
            return this;
        }

        /** Says what it guards, for meters and the journal. */
        public Builder kind(CircuitHandle.Kind kind) {
            gate.kind(kind);
            return this;
        }

        /** Keeps its events from the log, the journal and listeners on the class path, as a simulation should. */
        public Builder isolated() {
            gate.isolated();
            return this;
        }

        /** Replaces the system clock. */
        public Builder clock(Clock clock) {
            gate.clock(clock);
            return this;
        }

        /** Replaces the source of jitter. It must be safe for all the threads that call. */
        public Builder random(RandomGenerator random) {
            gate.random(random);
            return this;
        }

        /** A dependency with a closed circuit. */
        public Dependency build() {
            Gate built = gate.build();
            Rules rules = new Rules(built.name(), forExceptions, forResults, discard);
            return new Dependency(new Parts(policy, built, rules, executor));
        }

        private static <V> Rules.Rule rule(Class<V> type, Function<? super V, @Nullable Failure> rule) {
            Objects.requireNonNull(rule, "rule");
            if (type.isPrimitive()) {
                throw new IllegalArgumentException("A rule for " + type + " would never apply: name its wrapper class");
            }
            return new Rules.Rule(type::isInstance, value -> rule.apply(type.cast(value)));
        }
    }
}
