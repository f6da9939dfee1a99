package dev.rideout.outbox.relay;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.RejectedException;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Headers;
import dev.rideout.outbox.store.Row;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Hands the window's messages to the destination as the circuit allows, and takes in what became of them. */
final class Sender {
    private static final Duration GATE_WAIT = Duration.ofMillis(100);
    private static final Duration AFTER_REJECTION = Duration.ofMillis(25);
    private static final Duration LONGEST_PAUSE = Duration.ofHours(1);

    /** Taken under one lock, so that the sender and the destination's threads seldom meet at it. */
    private static final int BURST = 64;

    private record Taken(Line line, Row row, int attempt) {}

    private final Route route;
    private final Desk desk;
    private final Gate gate;
    private final int concurrency;
    private long pausedUntil;
    /** Guarded by the desk's lock. */
    private long delivered;
    /** Whether the last outcome was a delivery. Guarded by the desk's lock. */
    private boolean flowing;

    Sender(Route route, Desk desk, Gate gate) {
        this.route = route;
        this.desk = desk;
        this.gate = gate;
        concurrency = route.policy().maxConcurrent().orElse(route.destination().concurrency());
    }

    long delivered() {
        return desk.get(() -> delivered);
    }

    boolean step() throws InterruptedException {
        if (!awaitWork()) {
            return false;
        }
        Permit shared = gate.pass(gate.clock().nanoTime());
        Permit permit = shared != null ? shared : awaitPermit();
        if (permit == null) {
            Thread.sleep(AFTER_REJECTION.toMillis());
            return true;
        }
        List<Taken> burst = desk.get(() -> take(shared == null ? 1 : BURST));
        if (burst.isEmpty()) {
            permit.release();
        }
        for (Taken taken : burst) {
            var unused = send(taken.row(), taken.attempt())
                    .whenComplete((outcome, failure) -> settle(
                            taken.line(),
                            permit,
                            outcome != null
                                    ? outcome
                                    : Outcome.of(
                                            failure != null
                                                    ? failure
                                                    : new NullPointerException("The outcome was null"))));
        }
        return true;
    }

    /** After any outcome but a delivery it takes one message at a time, so that the next outcome can stop it. */
    private List<Taken> take(int most) {
        List<Taken> burst = new ArrayList<>();
        // The wait for a permit may have outlasted the lease.
        long now = desk.now();
        while (burst.size() < (flowing ? most : 1) && !desk.stopping && untilAllowed(now) == 0) {
            Line line = desk.window.take(now);
            if (line == null) {
                break;
            }
            desk.sending++;
            burst.add(new Taken(line, line.head(), line.attempts + 1));
        }
        return burst;
    }

    private boolean awaitWork() throws InterruptedException {
        desk.lock.lock();
        try {
            while (!desk.stopping) {
                long now = desk.now();
                long wait = Math.max(untilAllowed(now), desk.window.untilReady(now));
                if (wait == 0) {
                    return true;
                }
                desk.forSender.awaitNanos(wait);
            }
            return false;
        } finally {
            desk.lock.unlock();
        }
    }

    /** A message counts as in flight until its result is stored: a crash sends no more than those again. */
    private long untilAllowed(long now) {
        boolean full = desk.sending >= concurrency
                || desk.sending + desk.window.unrecorded() + desk.recording >= route.maxInFlight();
        return full || now >= desk.leaseEnds ? Long.MAX_VALUE : Math.max(0, pausedUntil - now);
    }

    private @Nullable Permit awaitPermit() throws InterruptedException {
        if (gate.state() == CircuitState.OPEN) {
            return null;
        }
        try {
            return gate.enter(Deadline.after(gate.clock(), GATE_WAIT));
        } catch (RejectedException e) {
            return null;
        }
    }

    private CompletionStage<Outcome> send(Row row, int attempt) {
        if (!route.wanted().wants(row.topic())) {
            return CompletableFuture.completedFuture(new Outcome.Unroutable(
                    "the topic is registered for this destination, but this relay wasn't given it;"
                            + " see: rideout outbox topics"));
        }
        Optional<Map<String, String>> headers = Headers.read(row.headers());
        if (headers.isEmpty()) {
            return CompletableFuture.completedFuture(
                    new Outcome.Failed("its headers are not a flat JSON object", "", true));
        }
        try {
            return Objects.requireNonNull(route.destination()
                    .send(new Delivery(
                            row.id(),
                            row.topic(),
                            row.key(),
                            row.type(),
                            headers.get(),
                            row.payload(),
                            Instant.ofEpochMilli(row.addedMillis()),
                            attempt)));
        } catch (RuntimeException | Error e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private void settle(Line line, Permit permit, Outcome outcome) {
        boolean outage = false;
        desk.lock.lock();
        try {
            long now = desk.now();
            int unrecorded = desk.window.unrecorded();
            desk.sending--;
            if (desk.abandoned) {
                // Closing the destination makes attempts fail, through no fault of theirs.
                return;
            }
            flowing = outcome instanceof Outcome.Delivered;
            desk.refused = outcome instanceof Outcome.Unavailable || outcome instanceof Outcome.Unroutable;
            desk.downSince = outcome instanceof Outcome.Unavailable ? Math.min(desk.downSince, now) : Long.MAX_VALUE;
            if (outcome instanceof Outcome.Unavailable unavailable) {
                outage = desk.window.unavailable(line, now);
                Duration pause = Collections.min(List.of(unavailable.retryAfter(), LONGEST_PAUSE));
                pausedUntil = Math.max(pausedUntil, now + pause.toNanos());
            } else if (outcome instanceof Outcome.Unroutable unroutable) {
                String topic = line.head().topic();
                if (desk.window.unroutable(line, now)) {
                    gate.emit(new Event.Unroutable(gate.name(), gate.now(), topic, unroutable.reason()));
                }
            } else if (outcome instanceof Outcome.Failed failed) {
                Duration wait = desk.window.failed(line, failed, now);
                if (wait != null) {
                    gate.emit(new Event.Retrying(gate.name(), gate.now(), line.attempts, wait, failed.error()));
                }
            } else {
                desk.window.delivered(line, now);
                delivered++;
            }
            if (unrecorded == 0) {
                desk.firstResult = now;
            }
            desk.forSender.signal();
            if (unrecorded == 0 || desk.stopping || Clerk.hasChore(desk, route)) {
                desk.forClerk.signal();
            }
        } finally {
            desk.lock.unlock();
        }
        // A bad message is no mark against the circuit, or one key could hold up the others.
        if (!(outcome instanceof Outcome.Unavailable unavailable)) {
            permit.succeeded();
        } else if (outage) {
            permit.unreachable(unavailable.cause());
        } else {
            permit.release();
        }
    }
}
