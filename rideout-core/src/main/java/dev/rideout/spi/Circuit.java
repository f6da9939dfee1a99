package dev.rideout.spi;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.HALF_OPEN;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;
import static dev.rideout.CircuitState.RECONNECTING;

import dev.rideout.CircuitHandle.Force;
import dev.rideout.CircuitOpenException;
import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.Policy;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** The state machine behind a {@link Gate}. Every transition happens under the monitor, and in this file. */
final class Circuit {
    private static final int FIRST_RAMP_LIMIT = 2;
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration PERMIT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration RELAPSE_WINDOW = Duration.ofSeconds(10);

    private final String name;
    private final Policy policy;
    private final Clock clock;
    private final RandomGenerator random;
    private final Events events;
    private final Monitor monitor = new Monitor();
    private final Latency latency = new Latency();
    private final Health health;
    private final Waiters<Permit> waiters;
    private final @Nullable Prober prober;
    private final Duration permitTimeout;

    private volatile Phase phase;
    /** The circuit closed on a probe's word alone, and no call has succeeded since. */
    private volatile boolean unproven;

    private volatile Force forced = Force.NONE;
    private boolean shutDown;
    private Outage outage;

    Circuit(String name, Policy policy, Clock clock, RandomGenerator random, @Nullable Probe probe, Events events) {
        this.name = name;
        this.policy = policy;
        this.clock = clock;
        this.random = random;
        this.events = events;
        health = new Health(policy, clock.nanoTime());
        waiters = new Waiters<>(name, policy.maxWaiting().orElse(Integer.MAX_VALUE), clock, monitor, Permit::release);
        permitTimeout = policy.attemptTimeout().orElse(PERMIT_TIMEOUT);
        Duration probeTimeout = policy.attemptTimeout().orElse(PROBE_TIMEOUT);
        prober = probe == null ? null : new Prober(probe, probeTimeout, clock, monitor, this::ramp, this::probeFailed);
        phase = new Phase(CLOSED);
        outage = new Outage(clock.nanoTime());
    }

    CircuitState state() {
        return phase.state;
    }

    Health health() {
        return health;
    }

    Force forced() {
        return forced;
    }

    Waiters<Permit> waiters() {
        return waiters;
    }

    @Nullable
    Permit pass(long now) {
        Phase current = phase;
        if (current.state != CLOSED) {
            return null;
        }
        health.advance(now);
        return current;
    }

    CompletableFuture<Permit> admit(Deadline deadline) {
        Phase seen = phase;
        if (seen.state == CLOSED) {
            health.advance(clock.nanoTime());
            return CompletableFuture.completedFuture(new Ticket(seen));
        }
        return seen.state == OPEN ? reject() : monitor.get(() -> admitOrQueue(deadline));
    }

    void timeAnswer(long began) {
        if (latency.isLearning() && phase.state == CLOSED) {
            latency.answered(clock.nanoTime() - began);
        }
    }

    CircuitOpenException rejection() {
        events.countRejection();
        return new CircuitOpenException(name);
    }

    void force(Force order) {
        monitor.run(() -> {
            Force before = forced;
            if (shutDown || order == before) {
                return;
            }
            forced = order;
            events.emit(new Event.Forced(name, clock.now(), order));
            if (order == Force.OPEN) {
                holdOpen();
            } else if (order == Force.CLOSED && phase.state != CLOSED) {
                stopProber();
                close();
            } else if (before == Force.OPEN) {
                if (!outage.alerted) {
                    // Nothing was tried while it was held, so that time is no evidence against the server.
                    outage.progressed(clock.nanoTime());
                }
                ramp();
            }
        });
    }

    void shutDown() {
        monitor.run(() -> {
            shutDown = true;
            stopProber();
            phase.cancelTimers();
            phase = new Phase(OPEN);
            waiters.failAll(() -> new CircuitOpenException(name));
        });
    }

    private CompletableFuture<Permit> admitOrQueue(Deadline deadline) {
        if (phase.state == RAMPING) {
            phase.pace.asked(waiters.size());
            serveWaiters();
        }
        if (phase.hasRoom()) {
            return CompletableFuture.completedFuture(new Ticket(phase));
        }
        if (phase.state == OPEN || phase.state == HALF_OPEN) {
            return reject();
        }
        phase.ramp.noteHeldBack();
        if (waiters.isFull()) {
            events.emit(new Event.Shed(name, clock.now()));
        }
        CompletableFuture<Permit> waiter = waiters.join(deadline);
        if (prober == null && !waiter.isDone()) {
            shedIfPaced(waiter);
        }
        return waiter;
    }

    private void shedIfPaced(CompletableFuture<Permit> waiter) {
        Phase joined = phase;
        Clock.Task patience = clock.schedule(
                Pace.PATIENCE,
                () -> joined.ifCurrent(() -> {
                    if (joined.pace.applies() && waiters.shedUnlessFirst(waiter)) {
                        events.emit(new Event.Shed(name, clock.now()));
                    }
                }));
        var unused = waiter.whenComplete((permit, failure) -> patience.cancel());
    }

    private CompletableFuture<Permit> reject() {
        return CompletableFuture.failedFuture(rejection());
    }

    private void serveWaiters() {
        while (waiters.size() > 0 && phase.hasRoom()) {
            waiters.grant(new Ticket(phase));
        }
        if (waiters.size() > 0) {
            phase.ramp.noteHeldBack();
        }
    }

    // What happened.

    private void failedWhileClosed(Throwable cause, boolean unreachable) {
        long now = clock.nanoTime();
        boolean lost = unreachable && prober != null;
        if (!lost && (!health.failed(now) || forced == Force.CLOSED)) {
            return;
        }
        if (!unproven || now - phase.began > RELAPSE_WINDOW.toNanos()) {
            outage = new Outage(now);
        } else if (outage.alerted) {
            outage = outage.sequel(now);
        } else if (lost) {
            // The same outage goes on, but the time spent closed was no failure.
            outage.failingSince += now - phase.began;
            relapse(cause);
            return;
        }
        if (lost) {
            moveTo(RECONNECTING);
        } else {
            open(cause);
        }
        tryAgainLater();
    }

    private void probeFailed(Throwable cause) {
        events.emit(new Event.ProbeFailed(name, clock.now(), outage.waits(), Causes.describe(cause)));
        outage.failures++;
        if (phase.state == RECONNECTING && outageIsPastLimits()) {
            open(cause);
        }
        tryAgainLater();
    }

    private void succeededWhileRecovering(long took) {
        unproven = false;
        if (phase.state == HALF_OPEN) {
            ramp();
            phase.pace.succeeded(took);
            return;
        }
        // With a probe there is no pace: callers have waited out the outage, and must all get through.
        if (prober == null) {
            phase.pace.succeeded(took);
        }
        if (phase.pace.applies()) {
            phase.ramp.succeededSlowly();
            return;
        }
        Ramp.Step step = phase.ramp.succeeded();
        if (step == Ramp.Step.FULL_LOAD) {
            close();
        } else if (step == Ramp.Step.GREW) {
            outage.progressed(clock.nanoTime());
            reportRamp();
        }
    }

    private void failedWhileRecovering(Throwable cause, boolean unreachable, int stamp, long took) {
        if (prober == null) {
            phase.pace.failed(took);
        }
        boolean lost = unreachable && prober != null;
        Ramp.Step step = lost || phase.state == HALF_OPEN ? Ramp.Step.COLLAPSED : phase.ramp.failed(stamp);
        if (step == Ramp.Step.COLLAPSED) {
            relapse(cause);
        } else if (step == Ramp.Step.SHRANK) {
            reportRamp();
        }
    }

    // Where that leads.

    private void relapse(Throwable cause) {
        outage.relapsed();
        if (prober == null || outageIsPastLimits()) {
            open(cause);
        } else {
            moveTo(RECONNECTING);
        }
        tryAgainLater();
    }

    private void open(Throwable cause) {
        moveTo(OPEN);
        waiters.failAll(this::rejection);
        if (!outage.alerted) {
            outage.alerted = true;
            alert(
                    Event.Alert.Kind.CIRCUIT_OPENED,
                    "The circuit opened after " + Causes.describe(cause)
                            + ". Calls fail at once until the server is back.");
        }
    }

    /** No alert is raised, since the operator knows. One already raised gets its recovery in the end. */
    private void holdOpen() {
        stopProber();
        if (phase.state == CLOSED) {
            outage = new Outage(clock.nanoTime());
        }
        moveTo(OPEN);
        waiters.failAll(this::rejection);
    }

    private void tryAgainLater() {
        if (prober == null) {
            unlessMoved(outage.nextWait(policy.halfOpen(), random), () -> moveTo(HALF_OPEN));
        } else {
            Duration wait = outage.nextWait(policy.reconnect(), random);
            Duration delay = wait.compareTo(Policy.SHORTEST_PROBE_WAIT) < 0 ? Policy.SHORTEST_PROBE_WAIT : wait;
            prober.probeAfter(
                    delay,
                    () -> events.emit(
                            new Event.ProbeStarted(name, clock.now(), outage.waits(), delay, waiters.size())));
        }
    }

    private void ramp() {
        stopProber();
        unproven = prober != null;
        moveTo(RAMPING);
        serveWaiters();
        reportRamp();
        closeWhenCalm();
    }

    /** There may be too few calls to finish a round. */
    private void closeWhenCalm() {
        unlessMoved(outage.calm(), () -> {
            if (phase.ramp.stayedCalm() && waiters.size() == 0 && !phase.pace.applies()) {
                close();
            } else {
                closeWhenCalm();
            }
        });
    }

    private void close() {
        health.reset();
        moveTo(CLOSED);
        serveWaiters();
        if (outage.alerted) {
            Duration length = Duration.ofMillis((clock.nanoTime() - outage.began) / 1_000_000);
            alert(
                    Event.Alert.Kind.RECOVERED,
                    (forced == Force.CLOSED ? "The circuit was forced closed, " : "The circuit closed, ")
                            + Settings.text(length) + " after the outage began.");
        }
    }

    private void moveTo(CircuitState state) {
        Phase left = phase;
        left.cancelTimers();
        phase = new Phase(state);
        if (left.state != state) {
            events.emit(new Event.StateChanged(name, clock.now(), left.state, state));
        }
    }

    private void unlessMoved(Duration delay, Runnable action) {
        Phase armed = phase;
        armed.timer = clock.schedule(delay, () -> armed.ifCurrent(action));
    }

    private boolean outageIsPastLimits() {
        return forced != Force.CLOSED && health.pastLimits(outage.failures, clock.nanoTime() - outage.failingSince);
    }

    private void stopProber() {
        if (prober != null) {
            prober.stop();
        }
    }

    private void reportRamp() {
        events.emit(new Event.RampChanged(name, clock.now(), phase.ramp.limit(), waiters.size()));
    }

    private void alert(Event.Alert.Kind kind, String message) {
        events.emit(new Event.Alert(name, clock.now(), kind, message));
    }

    /** One stay in one state. A closed phase is also the permit that all its calls share. */
    private final class Phase implements Permit {
        final CircuitState state;
        final long began = clock.nanoTime();
        final Ramp ramp;
        final Pace pace = new Pace(clock, latency, () -> ifCurrent(Circuit.this::serveWaiters));
        Clock.Task timer = () -> {};

        Phase(CircuitState state) {
            this.state = state;
            int places = switch (state) {
                case RAMPING -> FIRST_RAMP_LIMIT;
                case HALF_OPEN -> 1;
                case CLOSED, RECONNECTING, OPEN -> 0;
            };
            ramp = new Ramp(places, policy.openAfterFailures());
        }

        boolean hasRoom() {
            return state == CLOSED || (ramp.hasRoom() && pace.allows(ramp.running()));
        }

        void cancelTimers() {
            timer.cancel();
            pace.stop();
        }

        void ifCurrent(Runnable action) {
            monitor.run(() -> {
                if (phase == this) {
                    action.run();
                }
            });
        }

        @Override
        public void succeeded() {
            if (phase == this) {
                health.succeeded();
                if (unproven) {
                    unproven = false;
                }
            } else {
                health.countSuccess();
            }
        }

        @Override
        public void failed(Throwable cause) {
            health.countFailure();
            ifCurrent(() -> failedWhileClosed(cause, false));
        }

        @Override
        public void unreachable(Throwable cause) {
            health.countFailure();
            ifCurrent(() -> failedWhileClosed(cause, true));
        }

        @Override
        public void release() {}
    }

    /** A permit for one call. Unless the circuit is closed it holds a place, which it loses if it takes too long. */
    private final class Ticket implements Permit {
        private final Phase issuer;
        private final AtomicBoolean ended = new AtomicBoolean();
        private final int stamp;
        private final long issued;
        private final Clock.Task expiry;
        private boolean vacated;

        Ticket(Phase issuer) {
            this.issuer = issuer;
            boolean limited = issuer.state != CLOSED;
            stamp = limited ? issuer.ramp.take() : 0;
            issued = limited ? clock.nanoTime() : 0;
            expiry = limited ? clock.schedule(permitTimeout, () -> vacate(issuer.ramp::noteExpired)) : () -> {};
        }

        @Override
        public void succeeded() {
            end(issuer::succeeded, health::countSuccess, () -> succeededWhileRecovering(age()));
        }

        @Override
        public void failed(Throwable cause) {
            end(
                    () -> issuer.failed(cause),
                    health::countFailure,
                    () -> failedWhileRecovering(cause, false, stamp, age()));
        }

        @Override
        public void unreachable(Throwable cause) {
            end(
                    () -> issuer.unreachable(cause),
                    health::countFailure,
                    () -> failedWhileRecovering(cause, true, stamp, age()));
        }

        @Override
        public void release() {
            end(() -> {}, () -> {}, () -> {});
        }

        private long age() {
            return clock.nanoTime() - issued;
        }

        private void end(Runnable whileClosed, Runnable count, Runnable whileRecovering) {
            if (!ended.compareAndSet(false, true)) {
                return;
            }
            expiry.cancel();
            if (issuer.state == CLOSED) {
                whileClosed.run();
            } else {
                count.run();
                vacate(whileRecovering);
            }
        }

        /** A verdict still counts after expiry, or calls slower than the timeout could never close the circuit. */
        private void vacate(Runnable verdict) {
            issuer.ifCurrent(() -> {
                if (!vacated) {
                    vacated = true;
                    issuer.ramp.giveBack();
                }
                verdict.run();
                serveWaiters();
            });
        }
    }
}
