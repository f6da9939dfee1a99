package dev.rideout;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.RAMPING;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What one client does on a ramp without a probe, by how fast the server answers. */
class PaceTest {
    private static final Duration SLOW = ofMillis(200);

    private final Bench bench = new Bench();
    private final Dependency remote = bench.dependency();

    private CompletableFuture<String> start(Duration takes) {
        return remote.callAsync(() -> bench.later(takes, () -> "ok"));
    }

    private Duration timed(Duration takes) throws Exception {
        Duration before = bench.clock.elapsed();
        bench.get(start(takes));
        return bench.clock.elapsed().minus(before);
    }

    private void recoverWithATrialOf(Duration takes) throws Exception {
        for (int call = 0; call < 5; call++) {
            assertThatThrownBy(() -> remote.call(bench.failing(IOException::new)))
                    .isInstanceOf(IOException.class);
        }
        bench.clock.advance(ofSeconds(1));
        timed(takes);
        assertThat(remote.state()).isEqualTo(RAMPING);
    }

    @Test
    void aSlowAnswerIsFollowedByARestAndQuickOnesCloseTheCircuit() throws Exception {
        recoverWithATrialOf(SLOW);
        assertThat(timed(ofMillis(5))).isEqualTo(SLOW.multipliedBy(6).plusMillis(5));
        for (int call = 0; call < 5; call++) {
            assertThat(timed(ofMillis(5))).isEqualTo(ofMillis(5));
        }
        assertThat(remote.state()).isEqualTo(CLOSED);
    }

    @Test
    void aServerThatWasAlwaysThisSlowIsNotPaced() throws Exception {
        for (int call = 0; call < 20; call++) {
            timed(SLOW);
        }
        bench.clock.advance(ofSeconds(10));
        recoverWithATrialOf(SLOW);
        assertThat(List.of(timed(SLOW), timed(SLOW))).containsOnly(SLOW);
        assertThat(remote.state()).isEqualTo(CLOSED);
    }

    @Test
    void aLoneCallerIsNeverShedAndThePaceEnds() throws Exception {
        recoverWithATrialOf(SLOW);
        Duration end = bench.clock.elapsed().plusSeconds(32);
        while (bench.clock.elapsed().compareTo(end) < 0) {
            timed(SLOW);
        }
        assertThat(timed(SLOW)).isEqualTo(SLOW);
        assertThat(remote.state()).isEqualTo(CLOSED);
    }

    @Test
    void anIdleClientClosesWhenThePaceEndsAndLeavesNoTimer() throws Exception {
        recoverWithATrialOf(SLOW);
        bench.clock.advance(ofSeconds(31));
        assertThat(remote.state()).isEqualTo(CLOSED);
        assertThat(bench.clock.pending()).isZero();
    }

    @Test
    void aCallerBehindAnotherIsShedAfterHalfASecond() throws Exception {
        recoverWithATrialOf(SLOW);
        CompletableFuture<String> first = start(SLOW);
        CompletableFuture<String> second = start(SLOW);
        bench.clock.advance(ofMillis(500));
        assertThatThrownBy(() -> second.getNow(null)).hasCauseInstanceOf(ShedException.class);
        assertThat(bench.events(Event.Shed.class)).hasSize(1);
        assertThat(bench.get(first)).isEqualTo("ok");
    }

    @ParameterizedTest
    @CsvSource({"7, 0", "8, 2"})
    void itTakesEightCallersInLineToBeBusy(int callers, int answered) throws Exception {
        recoverWithATrialOf(SLOW);
        List<CompletableFuture<String>> calls =
                Stream.generate(() -> start(SLOW)).limit(callers).toList();
        bench.clock.advance(SLOW);
        assertThat(calls).filteredOn(CompletableFuture::isDone).hasSize(answered);
    }

    @Test
    void eachCallShortensTheRestAfterIt() throws Exception {
        Duration barelySlow = ofMillis(30);
        recoverWithATrialOf(barelySlow);
        for (int call = 0; call < 60; call++) {
            timed(barelySlow);
        }
        // 60 of 80 calls leave a quarter of the first rest, which was six times the answer.
        assertThat(timed(barelySlow)).isEqualTo(barelySlow.plusMillis(45));
    }

    @Test
    void aBusyClientLeavesThePaceForTheLimitOnConcurrency() throws Exception {
        recoverWithATrialOf(SLOW);
        List<CompletableFuture<String>> calls =
                Stream.generate(() -> start(SLOW)).limit(30).toList();
        bench.clock.advance(SLOW);
        assertThat(calls).filteredOn(CompletableFuture::isDone).hasSize(2);
        bench.clock.advance(SLOW.multipliedBy(3));
        assertThat(calls).allSatisfy(call -> assertThat(call).isCompletedWithValue("ok"));
    }
}
