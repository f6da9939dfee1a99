package dev.rideout.spi;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.HALF_OPEN;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;
import static dev.rideout.CircuitState.RECONNECTING;

import dev.rideout.CircuitHandle.Force;
import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.Policy;
import java.time.Duration;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * The state machine behind a {@link Gate}. Every transition happens under the monitor, and in this file. {@link
 * Admission} lets callers in, and their permits, a {@link Phase} or a {@link Ticket}, bring the verdicts back.
 */
final class Circuit {
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration RELAPSE_WINDOW = Duration.ofSeconds(10);

    final Policy policy;
    final Clock clock;
    final Monitor monitor = new Monitor();
    final Latency latency = new Latency();
    final Health health;
    final Admission admission;
    private final RandomGenerator random;
    private final Announcer announcer;
    private final @Nullable Prober prober;

    private volatile Phase phase;
    /** The circuit closed on a probe's word alone, and no call has succeeded since. */
    private volatile boolean unproven;

    private volatile Force forced = Force.NONE;
    private boolean shutDown;
    private Outage outage;

    Circuit(String name, Policy policy, Clock clock, RandomGenerator random, @Nullable Probe probe, Events events) {
        this.policy = policy;
        this.clock = clock;
        this.random = random;
        announcer = new Announcer(name, clock, events);
        health = new Health(policy, clock.nanoTime());
        Duration probeTimeout = policy.attemptTimeout().orElse(PROBE_TIMEOUT);
        prober = probe == null ? null : new Prober(probe, probeTimeout, clock, monitor, this::ramp, this::probeFailed);
        admission = new Admission(name, this, probe == null, events);
        phase = new Phase(this, CLOSED);
        outage = new Outage(clock.nanoTime());
    }

    Phase phase() {
        return phase;
    }

    Force forced() {
        return forced;
    }

    // What happened.

    /** The one verdict that needs no monitor. */
    void succeededWhileClosed() {
        health.succeeded();
        if (unproven) {
            unproven = false;
        }
    }

    void failedWhileClosed(Throwable cause, boolean unreachable) {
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
        announcer.probeFailed(outage.waits(), cause);
        outage.failures++;
        if (phase.state == RECONNECTING && outageIsPastLimits()) {
            open(cause);
        }
        tryAgainLater();
    }

    void succeededWhileRecovering(long took) {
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

    void failedWhileRecovering(Throwable cause, boolean unreachable, int stamp, long took) {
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

    void force(Force order) {
        monitor.run(() -> {
            Force before = forced;
            if (shutDown || order == before) {
                return;
            }
            forced = order;
            announcer.forced(order);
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
            phase = new Phase(this, OPEN);
            admission.dismissWaiters();
        });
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
        admission.rejectWaiters();
        if (!outage.alerted) {
            outage.alerted = true;
            announcer.opened(cause);
        }
    }

    /** No alert is raised, since the operator knows. One already raised gets its recovery in the end. */
    private void holdOpen() {
        stopProber();
        if (phase.state == CLOSED) {
            outage = new Outage(clock.nanoTime());
        }
        moveTo(OPEN);
        admission.rejectWaiters();
    }

    private void tryAgainLater() {
        if (prober == null) {
            phase.unlessLeft(outage.nextWait(policy.halfOpen(), random), () -> moveTo(HALF_OPEN));
        } else {
            Duration wait = outage.nextWait(policy.reconnect(), random);
            Duration delay = wait.compareTo(Policy.SHORTEST_PROBE_WAIT) < 0 ? Policy.SHORTEST_PROBE_WAIT : wait;
            prober.probeAfter(delay, () -> announcer.probeStarted(outage.waits(), delay, admission.waiting()));
        }
    }

    private void ramp() {
        stopProber();
        unproven = prober != null;
        moveTo(RAMPING);
        admission.serveWaiters();
        reportRamp();
        closeWhenCalm();
    }

    /** There may be too few calls to finish a round. */
    private void closeWhenCalm() {
        phase.unlessLeft(outage.calm(), () -> {
            if (phase.ramp.stayedCalm() && admission.waiting() == 0 && !phase.pace.applies()) {
                close();
            } else {
                closeWhenCalm();
            }
        });
    }

    private void close() {
        health.reset();
        moveTo(CLOSED);
        admission.serveWaiters();
        if (outage.alerted) {
            announcer.recovered(outage.began, forced);
        }
    }

    private void moveTo(CircuitState state) {
        Phase left = phase;
        left.cancelTimers();
        phase = new Phase(this, state);
        if (left.state != state) {
            announcer.moved(left.state, state);
        }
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
        announcer.rampChanged(phase.ramp.limit(), admission.waiting());
    }
}
