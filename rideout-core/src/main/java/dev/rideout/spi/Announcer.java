package dev.rideout.spi;

import dev.rideout.CircuitHandle.Force;
import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.Event;
import java.time.Duration;

/** Puts what a {@link Circuit} does into events and alerts. */
record Announcer(String name, Clock clock, Events events) {
    void moved(CircuitState from, CircuitState to) {
        events.emit(new Event.StateChanged(name, clock.now(), from, to));
    }

    void forced(Force order) {
        events.emit(new Event.Forced(name, clock.now(), order));
    }

    void probeStarted(int number, Duration waited, int waiting) {
        events.emit(new Event.ProbeStarted(name, clock.now(), number, waited, waiting));
    }

    void probeFailed(int number, Throwable cause) {
        events.emit(new Event.ProbeFailed(name, clock.now(), number, Causes.describe(cause)));
    }

    void rampChanged(int limit, int waiting) {
        events.emit(new Event.RampChanged(name, clock.now(), limit, waiting));
    }

    void opened(Throwable cause) {
        alert(
                Event.Alert.Kind.CIRCUIT_OPENED,
                "The circuit opened after " + Causes.describe(cause)
                        + ". Calls fail at once until the server is back.");
    }

    void recovered(long outageBegan, Force forced) {
        Duration length = Duration.ofMillis((clock.nanoTime() - outageBegan) / 1_000_000);
        alert(
                Event.Alert.Kind.RECOVERED,
                (forced == Force.CLOSED ? "The circuit was forced closed, " : "The circuit closed, ")
                        + Settings.text(length) + " after the outage began.");
    }

    private void alert(Event.Alert.Kind kind, String message) {
        events.emit(new Event.Alert(name, clock.now(), kind, message));
    }
}
