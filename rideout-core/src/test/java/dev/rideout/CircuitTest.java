package dev.rideout;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.HALF_OPEN;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;
import static dev.rideout.Event.Alert.Kind.CIRCUIT_OPENED;
import static dev.rideout.Event.Alert.Kind.RECOVERED;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.rideout.Event.GaveUp.Reason;
import dev.rideout.spi.Gate;
import java.io.IOException;
import java.net.SocketException;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The circuit of a dependency that has no probe. */
class CircuitTest {
    private final Bench bench = new Bench();

    private void fail(Dependency remote, int calls) {
        for (int call = 0; call < calls; call++) {
            assertThatThrownBy(() -> remote.call(bench.failing(IOException::new)))
                    .isInstanceOf(IOException.class);
        }
    }

    private Dependency halfOpen() {
        Dependency remote = bench.dependency();
        fail(remote, 5);
        bench.clock.advance(ofSeconds(1));
        assertThat(remote.state()).isEqualTo(HALF_OPEN);
        return remote;
    }

    @ParameterizedTest
    @EnumSource
    void fiveFailuresInARowOpenItAndCallsThenFailAtOnce(Bench.Mode mode) {
        Dependency remote = bench.dependency();
        fail(remote, 4);
        remote.call(() -> "ok");
        fail(remote, 4);
        assertThat(remote.state()).isEqualTo(CLOSED);
        fail(remote, 1);
        for (int call = 0; call < 7; call++) {
            assertThatThrownBy(() -> bench.call(mode, remote, () -> "ok"))
                    .isInstanceOf(CircuitOpenException.class)
                    .hasMessageContaining("remote");
        }
        assertThat(bench.clock.elapsed()).isZero();
        bench.clock.advance(ofSeconds(1));
        assertThat(bench.events(Event.Rejected.class))
                .extracting(Event.Rejected::calls)
                .containsExactly(7L);
    }

    @Test
    void theFailuresMustAlsoHaveLastedLongEnough() {
        Dependency remote = bench.dependency("open-after=10s");
        bench.clock.advance(ofSeconds(60));
        fail(remote, 10);
        assertThat(remote.state()).isEqualTo(CLOSED);
        bench.clock.advance(ofSeconds(10));
        fail(remote, 1);
        assertThat(remote.state()).isEqualTo(OPEN);
    }

    @ParameterizedTest
    @CsvSource({"100, 10", "1200, -1"})
    void halfOfTwentyCallsInTenSecondsOpenIt(int millisPerPair, int opensAtPair) {
        Dependency remote = bench.dependency();
        int opened = -1;
        for (int pair = 1; pair <= 40 && opened < 0; pair++) {
            remote.call(() -> "ok");
            fail(remote, 1);
            opened = remote.state() == OPEN ? pair : -1;
            bench.clock.advance(ofMillis(millisPerPair));
        }
        assertThat(opened).isEqualTo(opensAtPair);
    }

    @ParameterizedTest
    @CsvSource({"0, 18", "200, 0"})
    void theRateAfterARecoveryCountsNoCallFromBeforeIt(int successesBefore, int failuresBefore) {
        Dependency remote = bench.dependency("open-after-failures=100");
        for (int call = 0; call < successesBefore; call++) {
            remote.call(() -> "ok");
        }
        fail(remote, failuresBefore);
        remote.circuit().force(CircuitHandle.Force.OPEN);
        remote.circuit().force(CircuitHandle.Force.CLOSED);
        remote.circuit().force(CircuitHandle.Force.NONE);

        fail(remote, 19);
        assertThat(remote.state()).isEqualTo(CLOSED);
        fail(remote, 1);
        assertThat(remote.state()).isEqualTo(OPEN);
    }

    @Test
    void rejectionsAreReportedForEachSecondThatHasAny() {
        Dependency remote = bench.dependency();
        remote.circuit().force(CircuitHandle.Force.OPEN);
        for (int second = 0; second < 2; second++) {
            assertThatThrownBy(() -> remote.call(() -> "ok")).isInstanceOf(CircuitOpenException.class);
            bench.clock.advance(ofSeconds(5));
        }
        assertThat(bench.events(Event.Rejected.class))
                .extracting(Event.Rejected::calls)
                .containsExactly(1L, 1L);
    }

    @Test
    void dependenciesOnTheDefaultSourceOfJitterDoNotRetryInStep() {
        Set<Long> draws = new HashSet<>();
        for (int client = 0; client < 10; client++) {
            draws.add(Gate.builder("remote", Policy.defaults())
                    .isolated()
                    .build()
                    .random()
                    .nextLong());
        }
        assertThat(draws).hasSize(10);
    }

    @Test
    void permanentFailuresAndDeadlocksAreNoMarkAgainstIt() {
        Dependency remote = bench.dependency("open-after-failures=1");
        assertThatThrownBy(() -> remote.call(bench.failing(IllegalStateException::new)))
                .isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> remote.call(bench.failing(() -> new SQLException("", "40P01"))))
                .isInstanceOf(SQLException.class);
        assertThat(bench.states()).isEmpty();
    }

    @Test
    void aSlowCallReturnsItsResultAndCountsAsAFailure() throws Exception {
        Dependency remote = bench.dependency("slow-call=1s", "open-after-failures=1");
        bench.clock.advance(ofSeconds(60));
        assertThat(bench.get(remote.callAsync(() -> bench.later(ofMillis(999), () -> "ok"))))
                .isEqualTo("ok");
        assertThat(remote.state()).isEqualTo(CLOSED);
        assertThat(bench.get(remote.callAsync(() -> bench.later(ofMillis(1001), () -> "ok"))))
                .isEqualTo("ok");
        assertThat(remote.state()).isEqualTo(OPEN);
    }

    @ParameterizedTest
    @EnumSource
    void aCallThatTheCircuitCutsShortGetsItsOwnFailure(Bench.Mode mode) {
        Dependency remote = bench.dependency("open-after-failures=2");
        bench.clock.schedule(ofMillis(10), () -> fail(remote, 1));
        assertThatThrownBy(() -> bench.callIdempotent(mode, remote, bench.failing(SocketException::new)))
                .isInstanceOf(SocketException.class);
        assertThat(bench.reasons()).endsWith(Reason.CIRCUIT_OPEN);
    }

    @Test
    void aTrialThatNeverReturnsExpiresAndAnotherIsAllowed() {
        Dependency remote = halfOpen();
        CompletableFuture<String> hung = remote.callAsync(CompletableFuture::new);
        assertThatThrownBy(() -> remote.call(() -> "ok")).isInstanceOf(CircuitOpenException.class);
        bench.clock.advance(ofSeconds(10));
        assertThat(hung).isNotDone();
        assertThat(remote.call(() -> "ok")).isEqualTo("ok");
        assertThat(remote.state()).isEqualTo(RAMPING);
    }

    @Test
    void aTrialThatSucceedsAfterItExpiredStillCounts() throws Exception {
        Dependency remote = halfOpen();
        bench.get(remote.callAsync(() -> bench.later(ofSeconds(15), () -> "ok")));
        assertThat(remote.state()).isEqualTo(RAMPING);
    }

    @Test
    void flappingBacksOffAndRaisesOneAlertEachWayPerOutage() {
        Dependency remote = halfOpen();
        for (int seconds : new int[] {2, 4, 8, 10, 10}) {
            fail(remote, 1);
            bench.clock.advance(ofMillis(seconds * 500L - 1));
            assertThat(remote.state()).isEqualTo(OPEN);
            bench.clock.advance(ofMillis(seconds * 500L + 1));
            assertThat(remote.state()).isEqualTo(HALF_OPEN);
        }
        remote.call(() -> "ok");
        fail(remote, 2);
        assertThat(remote.state()).as("failures returned during the ramp").isEqualTo(OPEN);
        bench.clock.advance(ofSeconds(10));
        for (int call = 0; call < 3; call++) {
            remote.call(() -> "ok");
        }
        assertThat(remote.state()).isEqualTo(CLOSED);
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED, RECOVERED);

        fail(remote, 4);
        assertThat(remote.state()).as("the old failures are forgotten").isEqualTo(CLOSED);
        fail(remote, 1);
        bench.clock.advance(ofSeconds(1));
        assertThat(remote.state()).as("and so is the old backoff").isEqualTo(HALF_OPEN);
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED, RECOVERED, CIRCUIT_OPENED);
    }

    @Test
    void aCallerInterruptedInLineMadeNoAttemptAndKeepsItsFlag() {
        Dependency remote = bench.dependency("max-concurrent=1");
        CompletableFuture<String> first = remote.callAsync(() -> bench.later(ofSeconds(2), () -> "ok"));
        bench.clock.schedule(ofSeconds(1), Thread.currentThread()::interrupt);
        Throwable thrown = catchThrowable(() -> remote.call(bench.attempts::incrementAndGet));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(thrown).isInstanceOf(WaitInterruptedException.class);
        assertThat(remote.<Integer, RuntimeException>call(bench.attempts::incrementAndGet))
                .isOne();
        assertThat(bench.clock.elapsed()).isEqualTo(ofSeconds(2));
        assertThat(first).isNotCancelled();
    }
}
