package dev.rideout.spi;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.HALF_OPEN;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;
import static dev.rideout.CircuitState.RECONNECTING;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Bench;
import dev.rideout.CircuitHandle.Force;
import dev.rideout.Event;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What verdicts do to a ramp, and what a circuit keeps from one phase to the next. */
class RampTest {
    private final IOException cause = new IOException();
    private final Bench bench = new Bench();
    private final VirtualClock clock = bench.clock;
    private Gate gate;

    private CompletableFuture<Permit> admit() {
        return gate.admit(Deadline.after(clock, ofHours(1)));
    }

    private List<CompletableFuture<Permit>> admit(int callers) {
        return Stream.generate(this::admit).limit(callers).toList();
    }

    private Permit permit() {
        CompletableFuture<Permit> admitted = admit();
        assertThat(admitted).isCompleted();
        return admitted.join();
    }

    private void rampAfterAProbe(String... settings) {
        gate = bench.gate(Bench.policy(settings)).probe(() -> {}).build();
        permit().unreachable(cause);
        clock.advance(ofMillis(25));
        assertThat(gate.state()).isEqualTo(RAMPING);
    }

    private void halfOpen() {
        gate = bench.gate(Bench.policy()).build();
        admit(5).forEach(call -> call.join().failed(cause));
        clock.advance(ofSeconds(1));
        assertThat(gate.state()).isEqualTo(HALF_OPEN);
    }

    @Test
    void eachChangeOfTheLimitIsReported() {
        rampAfterAProbe();
        List<CompletableFuture<Permit>> calls = admit(8);
        calls.get(0).join().succeeded();
        calls.get(1).join().succeeded();
        calls.get(2).join().failed(cause);
        assertThat(bench.events(Event.RampChanged.class))
                .extracting(Event.RampChanged::limit)
                .containsExactly(2, 4, 2);
    }

    @Test
    void aLostConnectionSendsCallersBackToTheProberButAFailureOnlyShrinksTheRamp() {
        rampAfterAProbe();
        permit().failed(cause);
        assertThat(gate.state()).isEqualTo(RAMPING);
        clock.advance(ofSeconds(5));

        rampAfterAProbe();
        permit().unreachable(cause);
        assertThat(gate.state()).isEqualTo(RECONNECTING);
    }

    @Test
    void withoutAProbeALostConnectionIsAFailureLikeAnyOther() {
        halfOpen();
        permit().succeeded();
        permit().unreachable(cause);
        assertThat(gate.state()).isEqualTo(RAMPING);
    }

    @Test
    void aGoodRoundEndsTheRunOfFailures() {
        rampAfterAProbe("open-after-failures=2");
        permit().unreachable(cause);
        clock.advance(ofMillis(50));
        List<CompletableFuture<Permit>> calls = admit(3);
        calls.get(0).join().succeeded();
        calls.get(1).join().succeeded();
        calls.get(2).join().unreachable(cause);
        assertThat(gate.state()).isEqualTo(RECONNECTING);
    }

    @Test
    void timeSpentClosedOnAProbesWordIsNoTimeSpentFailing() {
        clock.advance(ofSeconds(60));
        rampAfterAProbe("open-after-failures=1", "open-after=5s");
        clock.advance(ofSeconds(9));
        assertThat(gate.state()).isEqualTo(CLOSED);
        permit().unreachable(cause);
        assertThat(gate.state()).isEqualTo(RECONNECTING);

        // The time spent ramping does count, so a server that answers nothing but probes is found out.
        for (int flap = 0; flap < 2; flap++) {
            clock.advance(ofSeconds(5));
            permit().unreachable(cause);
        }
        assertThat(gate.state()).isEqualTo(OPEN);
    }

    @Test
    void aSlowFailureIsFollowedByARest() {
        halfOpen();
        permit().succeeded();
        Permit slow = permit();
        clock.advance(ofMillis(100));
        slow.failed(cause);
        CompletableFuture<Permit> next = admit();
        clock.advance(ofMillis(500));
        assertThat(next).isNotDone();
        clock.advance(ofMillis(100));
        assertThat(next).isCompleted();
    }

    @Test
    void failuresFromBeforeAnOutageDontCountAfterIt() {
        halfOpen();
        for (int call = 0; call < 3; call++) {
            permit().succeeded();
        }
        assertThat(gate.state()).isEqualTo(CLOSED);
        permit().failed(cause);
        assertThat(gate.state()).isEqualTo(CLOSED);
    }

    @Test
    void neitherForcingNorClosingLeavesATimer() {
        rampAfterAProbe();
        gate.force(Force.OPEN);
        clock.runDue();
        assertThat(clock.pending()).isZero();

        gate.force(Force.NONE);
        gate.close();
        clock.runDue();
        assertThat(clock.pending()).isZero();
    }

    @Test
    void forcingItClosedLetsInThoseInLineAndCallsOffTheProbe() {
        rampAfterAProbe();
        permit().unreachable(cause);
        CompletableFuture<Permit> waiter = admit();
        gate.force(Force.CLOSED);
        assertThat(waiter).isCompleted();
        clock.advance(ofMillis(500));
        assertThat(gate.state()).isEqualTo(CLOSED);
    }

    @Test
    void forcingItOpenRejectsThoseInLine() {
        rampAfterAProbe();
        CompletableFuture<Permit> third = admit(3).get(2);
        gate.force(Force.OPEN);
        assertThat(third).isCompletedExceptionally();
    }

    @Test
    void enoughFailuresInARowEndTheRampWheneverTheyWereAdmitted() {
        rampAfterAProbe("open-after-failures=2");
        admit(2).forEach(call -> call.join().failed(cause));
        assertThat(gate.state()).isEqualTo(RECONNECTING);
    }

    @Test
    void anIdleRampClosesOnlyAfterASecondWithNeitherAFailureNorAStuckCall() {
        rampAfterAProbe();
        permit().failed(cause);
        clock.advance(ofSeconds(1));
        assertThat(gate.state()).isEqualTo(RAMPING);
        Permit stuck = permit();
        clock.advance(ofSeconds(1));
        assertThat(gate.state()).isEqualTo(RAMPING);
        stuck.release();
        clock.advance(ofSeconds(1));
        assertThat(gate.state()).isEqualTo(CLOSED);
    }
}
