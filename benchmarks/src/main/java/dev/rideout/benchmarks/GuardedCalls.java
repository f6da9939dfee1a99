package dev.rideout.benchmarks;

import dev.failsafe.Failsafe;
import dev.failsafe.FailsafeExecutor;
import dev.failsafe.RetryPolicy;
import dev.failsafe.function.CheckedSupplier;
import dev.rideout.CircuitHandle;
import dev.rideout.CircuitOpenException;
import dev.rideout.Dependency;
import dev.rideout.Operation;
import dev.rideout.Policy;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import io.github.resilience4j.circuitbreaker.CallNotPermittedException;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.time.Duration;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The calls that {@link CoreBenchmark} times: one library's retry, circuit and bulkhead around no work at all. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters, and then calls the set-up.
public class GuardedCalls {
    private static final int PLACES = 64;
    private static final String ANSWER = "answer";

    /** A contender. Each is assembled once, as its documents advise. */
    public enum Library {
        RIDEOUT,
        RESILIENCE4J,
        /** With {@code writableStackTraceEnabled} off, which only a rejection can tell. */
        RESILIENCE4J_WITHOUT_TRACES,
        FAILSAFE
    }

    @Param
    public Library library;

    @Param({"false", "true"})
    public boolean open;

    private Supplier<String> guarded;

    public GuardedCalls() {}

    @Setup
    public void assemble() {
        guarded = switch (library) {
            case RIDEOUT -> rideout();
            case RESILIENCE4J -> resilience4j(true);
            case RESILIENCE4J_WITHOUT_TRACES -> resilience4j(false);
            case FAILSAFE -> failsafe();
        };
    }

    /** Fails the run unless a closed circuit answers every call and an open one rejects every call. */
    @Benchmark
    public Object call() {
        try {
            String answer = guarded.get();
            if (open) {
                throw new IllegalStateException("An open circuit let a call through");
            }
            return answer;
        } catch (CircuitOpenException | CallNotPermittedException | dev.failsafe.CircuitBreakerOpenException e) {
            if (!open) {
                throw e;
            }
            return e;
        }
    }

    private Supplier<String> rideout() {
        Dependency remote =
                Dependency.of("remote", Policy.builder().maxConcurrent(PLACES).build());
        if (open) {
            remote.circuit().force(CircuitHandle.Force.OPEN);
        }
        Operation<String, RuntimeException> operation = () -> ANSWER;
        return () -> remote.callIdempotent(operation);
    }

    private Supplier<String> resilience4j(boolean traces) {
        CircuitBreaker circuit = CircuitBreaker.of(
                "remote",
                CircuitBreakerConfig.custom().writableStackTraceEnabled(traces).build());
        if (open) {
            circuit.transitionToForcedOpenState();
        }
        Bulkhead bulkhead = Bulkhead.of(
                "remote", BulkheadConfig.custom().maxConcurrentCalls(PLACES).build());
        Retry retry = Retry.of(
                "remote",
                RetryConfig.custom()
                        .ignoreExceptions(CallNotPermittedException.class)
                        .build());
        return Retry.decorateSupplier(
                retry, CircuitBreaker.decorateSupplier(circuit, Bulkhead.decorateSupplier(bulkhead, () -> ANSWER)));
    }

    private Supplier<String> failsafe() {
        dev.failsafe.CircuitBreaker<String> circuit = dev.failsafe.CircuitBreaker.<String>builder()
                .withDelay(Duration.ofHours(1))
                .build();
        if (open) {
            circuit.open();
        }
        RetryPolicy<String> retry = RetryPolicy.<String>builder()
                .handleIf(failure -> !(failure instanceof dev.failsafe.CircuitBreakerOpenException))
                .build();
        FailsafeExecutor<String> executor =
                Failsafe.with(retry).compose(circuit).compose(dev.failsafe.Bulkhead.<String>of(PLACES));
        CheckedSupplier<String> operation = () -> ANSWER;
        return () -> executor.get(operation);
    }
}
