package dev.rideout.outbox.job;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.HandlerThreads;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The threads and the circuit of one type of job. */
public final class Crew {
    private static final int DEFAULT_CONCURRENCY = 8;
    private static final Duration GATE_WAIT = Duration.ofSeconds(1);

    final String type;
    final Policy policy;
    final int concurrency;

    private final Map<Delivery, Run> underWay = new ConcurrentHashMap<>();
    private final HandlerThreads threads;
    private final Gate gate;
    /** The last run to end met an outage. */
    private volatile boolean refused;

    public Crew(String type, Handler handler, Policy policy, List<Listener> listeners) {
        this.type = type;
        this.policy = policy;
        concurrency = policy.maxConcurrent().orElse(DEFAULT_CONCURRENCY);
        threads = new HandlerThreads(
                delivery -> Objects.requireNonNull(underWay.remove(delivery)).perform(handler, delivery));
        String name = JobTable.DESTINATION + "/" + type;
        threads.start(name, policy);
        Gate.Builder builder =
                Gate.builder(name, policy).kind(CircuitHandle.Kind.JOBS).probe(threads::probe);
        listeners.forEach(builder::listener);
        gate = builder.build();
    }

    /** Whether an outage keeps all of this type's jobs waiting. */
    boolean isPaused() {
        return gate.state() == CircuitState.OPEN || gate.state() == CircuitState.RECONNECTING;
    }

    void whenResumed(Runnable action) {
        gate.addListener(event -> {
            if (event instanceof Event.StateChanged && !isPaused()) {
                action.run();
            }
        });
    }

    /** As many permits as the circuit gives without a wait. Jobs are claimed only after that. */
    List<Permit> permits(int most) {
        List<Permit> permits = new ArrayList<>();
        while (permits.size() < most) {
            Permit permit = permit();
            if (permit == null) {
                break;
            }
            permits.add(permit);
        }
        return permits;
    }

    void start(Run run, Runnable ended) {
        run.started = true;
        if (run.delivery.isEmpty()) {
            end(run, new Outcome.Failed("its headers are not a flat JSON object", "", true), ended);
            return;
        }
        Delivery delivery = run.delivery.get();
        underWay.put(delivery, run);
        try {
            var unused = threads.send(delivery).thenAccept(outcome -> {
                underWay.remove(delivery);
                end(run, outcome, ended);
            });
        } catch (RuntimeException | Error e) {
            // No thread was to be had, which is no fault of the job's.
            underWay.remove(delivery);
            end(run, Outcome.unavailable(e), ended);
        }
    }

    /** Tells the listeners of a verdict that has been stored. */
    void report(Claimed job, Verdict verdict, @Nullable Outcome outcome) {
        if (verdict instanceof Verdict.Park park) {
            gate.emit(new Event.Parked(gate.name(), gate.now(), job.id(), job.attempt(), park.error()));
        } else if (verdict instanceof Verdict.Again again && outcome instanceof Outcome.Failed failed) {
            Duration wait = again.after().isNegative() ? Duration.ZERO : again.after();
            gate.emit(new Event.Retrying(gate.name(), gate.now(), job.attempt(), wait, failed.error()));
        }
    }

    void close() {
        threads.close();
        gate.close();
    }

    private void end(Run run, Outcome outcome, Runnable ended) {
        if (run.isRevoked()) {
            run.permit.release();
        } else if (outcome instanceof Outcome.Unavailable unavailable) {
            // A job that keeps meeting an outage while others get through is no sign of one.
            if (run.job.outages() == 0 || refused) {
                run.permit.unreachable(unavailable.cause());
            } else {
                run.permit.release();
            }
            refused = true;
        } else {
            run.permit.succeeded();
            refused = false;
        }
        run.outcome = outcome;
        ended.run();
    }

    private @Nullable Permit permit() {
        Permit shared = gate.pass(gate.clock().nanoTime());
        if (shared != null) {
            return shared;
        }
        CompletableFuture<Permit> asked = gate.admit(Deadline.after(gate.clock(), GATE_WAIT));
        asked.cancel(false);
        return asked.isCompletedExceptionally() ? null : asked.join();
    }
}
