package dev.rideout.spi;

import dev.rideout.CircuitState;
import dev.rideout.Clock;
import java.time.Duration;

/**
 * One stay of a {@link Circuit} in one state. Timers and verdicts belong to a phase, and do nothing once the circuit has
 * left it. A closed phase is also the permit that all its calls share.
 */
final class Phase implements Permit {
    private static final int FIRST_RAMP_LIMIT = 2;

    final CircuitState state;
    final long began;
    final Ramp ramp;
    final Pace pace;
    private final Circuit circuit;
    private Clock.Task timer = () -> {};

    Phase(Circuit circuit, CircuitState state) {
        this.circuit = circuit;
        this.state = state;
        began = circuit.clock.nanoTime();
        int places = switch (state) {
            case RAMPING -> FIRST_RAMP_LIMIT;
            case HALF_OPEN -> 1;
            case CLOSED, RECONNECTING, OPEN -> 0;
        };
        ramp = new Ramp(places, circuit.policy.openAfterFailures());
        pace = new Pace(circuit.clock, circuit.latency, () -> ifCurrent(circuit.admission::serveWaiters));
    }

    boolean hasRoom() {
        return state == CircuitState.CLOSED || (ramp.hasRoom() && pace.allows(ramp.running()));
    }

    void ifCurrent(Runnable action) {
        circuit.monitor.run(() -> {
            if (circuit.phase() == this) {
                action.run();
            }
        });
    }

    void unlessLeft(Duration delay, Runnable action) {
        timer = circuit.clock.schedule(delay, () -> ifCurrent(action));
    }

    void cancelTimers() {
        timer.cancel();
        pace.stop();
    }

    @Override
    public void succeeded() {
        if (circuit.phase() == this) {
            circuit.succeededWhileClosed();
        } else {
            circuit.health.countSuccess();
        }
    }

    @Override
    public void failed(Throwable cause) {
        circuit.health.countFailure();
        ifCurrent(() -> circuit.failedWhileClosed(cause, false));
    }

    @Override
    public void unreachable(Throwable cause) {
        circuit.health.countFailure();
        ifCurrent(() -> circuit.failedWhileClosed(cause, true));
    }

    @Override
    public void release() {}
}
