package dev.rideout.spi;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.HALF_OPEN;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;

import dev.rideout.CircuitOpenException;
import dev.rideout.Clock;
import dev.rideout.Event;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Lets a caller in, puts it in line or turns it away, as the circuit's phase allows. It never moves the circuit. */
final class Admission {
    private static final Duration PERMIT_TIMEOUT = Duration.ofSeconds(10);

    private final String name;
    private final Circuit circuit;
    private final Clock clock;
    private final boolean paced;
    private final Events events;
    private final Waiters<Permit> waiters;
    private final Duration permitTimeout;

    Admission(String name, Circuit circuit, boolean paced, Events events) {
        this.name = name;
        this.circuit = circuit;
        this.paced = paced;
        this.events = events;
        clock = circuit.clock;
        int mostWaiting = circuit.policy.maxWaiting().orElse(Integer.MAX_VALUE);
        waiters = new Waiters<>(name, mostWaiting, clock, circuit.monitor, Permit::release);
        permitTimeout = circuit.policy.attemptTimeout().orElse(PERMIT_TIMEOUT);
    }

    int waiting() {
        return waiters.size();
    }

    @Nullable
    Permit pass(long now) {
        Phase seen = circuit.phase();
        if (seen.state != CLOSED) {
            return null;
        }
        circuit.health.advance(now);
        return seen;
    }

    CompletableFuture<Permit> admit(Deadline deadline) {
        Phase seen = circuit.phase();
        if (seen.state == CLOSED) {
            circuit.health.advance(clock.nanoTime());
            return CompletableFuture.completedFuture(ticket(seen));
        }
        return seen.state == OPEN
                ? CompletableFuture.failedFuture(rejection())
                : circuit.monitor.get(() -> admitOrQueue(circuit.phase(), deadline));
    }

    Permit enter(Deadline deadline) throws InterruptedException {
        return waiters.await(admit(deadline));
    }

    CircuitOpenException rejection() {
        events.countRejection();
        return new CircuitOpenException(name);
    }

    // From here on the caller holds the monitor.

    void serveWaiters() {
        Phase phase = circuit.phase();
        while (waiters.size() > 0 && phase.hasRoom()) {
            waiters.grant(ticket(phase));
        }
        if (waiters.size() > 0) {
            phase.ramp.noteHeldBack();
        }
    }

    void rejectWaiters() {
        waiters.failAll(this::rejection);
    }

    /** Like {@link #rejectWaiters}, but counts no rejection, which would start a timer. */
    void dismissWaiters() {
        waiters.failAll(() -> new CircuitOpenException(name));
    }

    private CompletableFuture<Permit> admitOrQueue(Phase phase, Deadline deadline) {
        if (phase.state == RAMPING) {
            phase.pace.asked(waiters.size());
            serveWaiters();
        }
        if (phase.hasRoom()) {
            return CompletableFuture.completedFuture(ticket(phase));
        }
        if (phase.state == OPEN || phase.state == HALF_OPEN) {
            return CompletableFuture.failedFuture(rejection());
        }
        phase.ramp.noteHeldBack();
        if (waiters.isFull()) {
            events.emit(new Event.Shed(name, clock.now()));
        }
        CompletableFuture<Permit> waiter = waiters.join(deadline);
        if (paced && !waiter.isDone()) {
            shedIfPaced(phase, waiter);
        }
        return waiter;
    }

    private void shedIfPaced(Phase joined, CompletableFuture<Permit> waiter) {
        Clock.Task patience = clock.schedule(
                Pace.PATIENCE,
                () -> joined.ifCurrent(() -> {
                    if (joined.pace.applies() && waiters.shedUnlessFirst(waiter)) {
                        events.emit(new Event.Shed(name, clock.now()));
                    }
                }));
        var unused = waiter.whenComplete((permit, failure) -> patience.cancel());
    }

    private Ticket ticket(Phase issuer) {
        return new Ticket(circuit, issuer, permitTimeout);
    }
}
