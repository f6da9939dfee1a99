package dev.rideout;

import static dev.rideout.CircuitState.HALF_OPEN;
import static dev.rideout.CircuitState.RAMPING;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Bench.Mode;
import java.io.IOException;
import java.net.ConnectException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A half-open circuit has one place, so however its trial ends, the place must come back. */
class TrialTest {
    private final Bench bench = new Bench();

    private Dependency halfOpen() {
        Dependency remote = bench.dependency("open-after-failures=1");
        assertThatThrownBy(() -> remote.call(bench.failing(IOException::new))).isInstanceOf(IOException.class);
        bench.clock.advance(ofSeconds(1));
        assertThat(remote.state()).isEqualTo(HALF_OPEN);
        return remote;
    }

    @ParameterizedTest
    @EnumSource
    void aPermanentFailureShowsThatTheServerAnswers(Mode mode) {
        Dependency remote = halfOpen();
        assertThatThrownBy(() -> bench.call(mode, remote, bench.failing(IllegalStateException::new)))
                .isInstanceOf(IllegalStateException.class);
        assertThat(remote.state()).isEqualTo(RAMPING);
    }

    @Test
    void anAbandonedTrialLeavesItsPlaceToTheNextCall() {
        Dependency remote = halfOpen();
        assertThatThrownBy(() -> remote.call(bench.failing(CancellationException::new)))
                .isInstanceOf(CancellationException.class);
        assertThat(remote.state()).isEqualTo(HALF_OPEN);
        assertThat(remote.call(() -> "ok")).isEqualTo("ok");
    }

    @Test
    void aCancelledTrialLeavesItsPlaceToTheNextCall() {
        Dependency remote = halfOpen();
        remote.callAsync(CompletableFuture<String>::new).cancel(true);
        assertThat(remote.state()).isEqualTo(HALF_OPEN);
        assertThat(remote.call(() -> "ok")).isEqualTo("ok");
    }

    @Test
    void aRetryThatTheExecutorRefusesLeavesItsPlaceOnTheRamp() {
        Dependency remote = bench.builder("remote")
                .probe(() -> {})
                .executor(task -> {
                    throw new RejectedExecutionException();
                })
                .build();
        CompletableFuture<String> refused = remote.callAsync(Bench.staged(bench.failing(ConnectException::new)));
        bench.clock.advance(ofMillis(50));
        assertThat(refused).isCompletedExceptionally();
        assertThat(remote.state()).isEqualTo(RAMPING);
        var unused = remote.callAsync(CompletableFuture<String>::new);
        assertThat(remote.callAsync(() -> completedFuture("ok"))).isCompleted();
    }
}
