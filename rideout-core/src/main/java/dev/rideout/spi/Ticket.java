package dev.rideout.spi;

import static dev.rideout.CircuitState.CLOSED;

import dev.rideout.Clock;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** A permit for one call. Unless the circuit is closed it holds a place, which it loses if it takes too long. */
final class Ticket implements Permit {
    private final Circuit circuit;
    private final Phase issuer;
    private final AtomicBoolean ended = new AtomicBoolean();
    private final int stamp;
    private final long issued;
    private final Clock.Task expiry;
    private boolean vacated;

    Ticket(Circuit circuit, Phase issuer, Duration timeout) {
        this.circuit = circuit;
        this.issuer = issuer;
        boolean limited = issuer.state != CLOSED;
        stamp = limited ? issuer.ramp.take() : 0;
        issued = limited ? circuit.clock.nanoTime() : 0;
        expiry = limited ? circuit.clock.schedule(timeout, () -> vacate(issuer.ramp::noteExpired)) : () -> {};
    }

    @Override
    public void succeeded() {
        end(issuer::succeeded, circuit.health::countSuccess, () -> circuit.succeededWhileRecovering(age()));
    }

    @Override
    public void failed(Throwable cause) {
        end(
                () -> issuer.failed(cause),
                circuit.health::countFailure,
                () -> circuit.failedWhileRecovering(cause, false, stamp, age()));
    }

    @Override
    public void unreachable(Throwable cause) {
        end(
                () -> issuer.unreachable(cause),
                circuit.health::countFailure,
                () -> circuit.failedWhileRecovering(cause, true, stamp, age()));
    }

    @Override
    public void release() {
        end(() -> {}, () -> {}, () -> {});
    }

    private long age() {
        return circuit.clock.nanoTime() - issued;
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
            circuit.admission.serveWaiters();
        });
    }
}
