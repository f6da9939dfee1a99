package dev.rideout.race;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.HALF_OPEN;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;

import dev.rideout.Bench;
import dev.rideout.CircuitHandle.Force;
import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jetbrains.lincheck.datastructures.Operation;

/** What threads can do to a gate whose server has just been lost, and what must hold once they are done. */
public abstract class GateModel extends Model {
    /** Starts out reconnecting. One tick later it ramps, with two places. */
    public static final class Probed extends GateModel {
        public Probed() {
            super(true);
        }
    }

    /** Starts out open. One tick later it is half open. */
    public static final class Unprobed extends GateModel {
        public Unprobed() {
            super(false);
        }
    }

    private static final Duration TICK = Duration.ofMillis(20);
    private static final Policy POLICY = Bench.policy(
            "open-after-failures=1", "half-open-after=20ms", "reconnect.initial-delay=20ms", "max-waiting=3");

    private final IOException cause = new IOException();
    private final VirtualClock clock = new VirtualClock();
    private final List<Event> events = new ArrayList<>();
    private final Callers<Permit> callers = new Callers<>();
    private final AtomicInteger verdicts = new AtomicInteger();
    private final Gate gate;

    GateModel(boolean probed) {
        Gate.Builder builder = Gate.builder("remote", POLICY)
                .isolated()
                .clock(clock)
                .random(() -> 0)
                .listener(events::add);
        gate = (probed ? builder.probe(() -> {}) : builder).build();
        gate.pass(0).unreachable(cause);
        verdicts.incrementAndGet();
    }

    @Operation
    public void ask() {
        step(() -> callers.add(gate.admit(Deadline.at(clock, Duration.ofHours(1).toNanos()))));
    }

    @Operation
    public void succeed() {
        judge(Permit::succeeded);
    }

    @Operation
    public void fail() {
        judge(permit -> permit.failed(cause));
    }

    @Operation
    public void lose() {
        judge(permit -> permit.unreachable(cause));
    }

    @Operation
    public void withdraw() {
        step(callers::withdraw);
    }

    @Operation
    public void forceOpen() {
        step(() -> gate.force(Force.OPEN));
    }

    @Operation
    public void forceClosed() {
        step(() -> gate.force(Force.CLOSED));
    }

    @Operation
    public void unforce() {
        step(() -> gate.force(Force.NONE));
    }

    @Operation(nonParallelGroup = "clock")
    public void tick() {
        step(() -> clock.advance(TICK));
    }

    @Override
    protected void checkPromises() {
        clock.runDue();
        require(gate.succeeded() + gate.failed() == verdicts.get(), "each verdict counts once");
        require(callers.holding() <= placesOffered(), "the limit holds");
        require(callers.waiting() == gate.waiting(), "the waiters are counted");
        require(callers.waiting() <= POLICY.maxWaiting().orElseThrow(), "the line is bounded");
        if (gate.state() == CLOSED || gate.state() == OPEN || (gate.state() == RAMPING && callers.holding() == 0)) {
            require(callers.waiting() == 0, "nobody is left in line");
        }
        theOrderHolds();
        aHealthyServerEndsIt();
        eventsTellOneStory();
    }

    private void judge(Consumer<Permit> verdict) {
        step(() -> callers.claim().ifPresent(permit -> {
            verdicts.incrementAndGet();
            verdict.accept(permit);
        }));
    }

    /** A permit outlives its phase, so this is the sum over all phases. */
    private long placesOffered() {
        long places = 0;
        for (Event event : events) {
            if (event instanceof Event.RampChanged ramp) {
                places += ramp.limit();
            } else if (event instanceof Event.StateChanged move) {
                places += move.to() == CLOSED ? Integer.MAX_VALUE : move.to() == HALF_OPEN ? 1 : 0;
            }
        }
        return places;
    }

    private void theOrderHolds() {
        if (gate.forced() == Force.CLOSED) {
            require(gate.state() != OPEN && gate.state() != HALF_OPEN, "forced closed, it never opens");
        } else if (gate.forced() == Force.OPEN) {
            // Long enough for any timer or probe that has escaped.
            clock.advance(Duration.ofSeconds(2));
            require(gate.state() == OPEN, "forced open, it stays open");
        }
    }

    /** It all happens before a permit can expire, so a place that has leaked would keep the ramp from closing. */
    private void aHealthyServerEndsIt() {
        gate.force(Force.NONE);
        for (int second = 0; second < 7 && (gate.state() != CLOSED || callers.holding() > 0); second++) {
            ask();
            while (callers.holding() > 0) {
                succeed();
            }
            clock.advance(Duration.ofSeconds(1));
        }
        clock.advance(Duration.ofSeconds(1));
        require(gate.state() == CLOSED, "it closes in the end");
        require(callers.waiting() == 0, "every waiter is served");
        require(clock.pending() == 0, "no timer is left");
    }

    private void eventsTellOneStory() {
        CircuitState state = CLOSED;
        boolean alerted = false;
        for (Event event : events) {
            if (event instanceof Event.StateChanged move) {
                require(move.from() == state, "each move starts where the last ended");
                state = move.to();
            } else if (event instanceof Event.Alert alert) {
                alerted = !alerted;
                require(alerted == (alert.kind() == Event.Alert.Kind.CIRCUIT_OPENED), "alerts alternate");
            }
        }
        require(state == CLOSED, "the last move is reported");
        require(!alerted, "each alert gets its recovery");
    }
}
