package dev.rideout;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Event.GaveUp.Reason;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Nesting;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class NestingTest {
    private final Bench bench = new Bench();
    private final Dependency outer = bench.builder("outer").build();
    private final Dependency middle = bench.builder("middle").build();
    private final Dependency inner = bench.builder("inner").build();

    private static <T> T wrapping(Callable<T> work) {
        try {
            return work.call();
        } catch (Exception e) {
            throw new UncheckedIOException(new IOException(e));
        }
    }

    private static <T> T onAnotherThread(Callable<T> work) {
        return CompletableFuture.supplyAsync(() -> wrapping(work), task -> new Thread(task).start())
                .join();
    }

    @Test
    void threeLayersMakeThreeCalls() {
        assertThatThrownBy(() -> outer.callIdempotent(
                        () -> middle.callIdempotent(() -> inner.callIdempotent(bench.failing(IOException::new)))))
                .isInstanceOf(IOException.class);
        assertThat(bench.attempts).hasValue(3);
        assertThat(bench.reasons())
                .containsExactly(Reason.ATTEMPTS_USED, Reason.ALREADY_RETRIED, Reason.ALREADY_RETRIED);
    }

    @Test
    void threeAsyncLayersMakeThreeCalls() {
        CompletableFuture<String> call = outer.callIdempotentAsync(() -> middle.callIdempotentAsync(() -> bench.later(
                        ofMillis(1), () -> "first step")
                .thenCompose(step -> inner.callIdempotentAsync(Bench.staged(bench.failing(IOException::new))))));
        assertThatThrownBy(() -> bench.get(call)).isInstanceOf(IOException.class);
        assertThat(bench.attempts).hasValue(3);
    }

    @Test
    void theMarkSurvivesWrappingAndAChangeOfThread() {
        assertThatThrownBy(() -> outer.callIdempotent(() -> wrapping(() -> middle.callIdempotent(
                        () -> onAnotherThread(() -> inner.callIdempotent(bench.failing(IOException::new)))))))
                .isInstanceOf(UncheckedIOException.class);
        assertThat(bench.attempts).hasValue(3);
    }

    @Test
    void aDependencyNestedInItselfMakesThreeCalls() {
        Dependency remote = bench.dependency("backoff=immediate");
        assertThatThrownBy(() -> remote.callIdempotent(() -> remote.callIdempotent(bench.failing(IOException::new))))
                .isInstanceOf(IOException.class);
        assertThat(bench.attempts).hasValue(3);
    }

    @Test
    void anExceptionThatTakesNoMarkIsStillRetriedOnce() {
        class Bare extends Exception {
            Bare() {
                super(null, new IOException(), false, false);
            }
        }
        assertThatThrownBy(() -> outer.callIdempotent(
                        () -> middle.callIdempotent(() -> inner.callIdempotent(bench.failing(Bare::new)))))
                .isInstanceOf(Bare.class);
        assertThat(bench.attempts).hasValue(3);
    }

    @ParameterizedTest
    @EnumSource
    void aResultThatWasRetriedIsNotRetriedAgain(Bench.Mode mode) throws Exception {
        Dependency first = bench.builder("first")
                .onResult(Integer.class, n -> Failure.maybeApplied())
                .build();
        Dependency second = bench.builder("second")
                .onResult(Integer.class, n -> Failure.maybeApplied())
                .build();
        Operation<Integer, Exception> remote = bench.attempts::incrementAndGet;
        assertThat(bench.callIdempotent(mode, first, () -> bench.callIdempotent(mode, second, remote)))
                .isEqualTo(3);
    }

    @Test
    void aFailureThatNobodyRetriedIsRetriedByTheOuterLayer() throws Exception {
        Dependency once = bench.dependency("max-attempts=1");
        assertThat(outer.callIdempotent(() -> once.callIdempotent(bench.failing(2, IOException::new))))
                .isEqualTo("ok");
    }

    @ParameterizedTest
    @EnumSource
    void aNestedFailureIsNeverProofThatTheOuterWriteWasNotApplied(Bench.Mode mode) {
        Dependency once = bench.dependency("max-attempts=1");
        assertThatThrownBy(() -> bench.call(mode, outer, () -> once.call(bench.failing(ConnectException::new))))
                .isInstanceOf(ConnectException.class);
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void norIsANestedFailureFromAnotherThread() {
        Dependency once = bench.dependency("max-attempts=1");
        assertThatThrownBy(() -> outer.call(() -> CompletableFuture.supplyAsync(
                                () -> once.callAsync(Bench.staged(bench.failing(ConnectException::new)))
                                        .join(),
                                task -> new Thread(task).start())
                        .join()))
                .hasCauseInstanceOf(ConnectException.class);
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void norIsAFailureAfterANestedCallSucceeded() {
        assertThatThrownBy(() -> outer.call(() -> {
                    inner.call(bench.attempts::incrementAndGet);
                    throw new ConnectException();
                }))
                .isInstanceOf(ConnectException.class);
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void anInnerRejectionIsNotRetried() {
        inner.close();
        assertThatThrownBy(() -> outer.callIdempotent(() -> inner.call(() -> "ok")))
                .isInstanceOf(CircuitOpenException.class);
        assertThat(bench.reasons()).containsExactly(Reason.ALREADY_RETRIED);
    }

    @ParameterizedTest
    @CsvSource({"08006, 1", "40P01, 1", "40001, 3"})
    void aModulesMarkStopsRetriesExceptOfATransactionThatMustRunAgain(String state, int attempts) {
        assertThatThrownBy(() -> outer.callIdempotent(bench.failing(() -> {
                    SQLException failure = new SQLException("", state);
                    Nesting.markRetried(failure);
                    return new RuntimeException(failure);
                })))
                .matches(Nesting::isRetried);
        assertThat(bench.attempts).hasValue(attempts);
    }

    @Test
    void aModulesMarkIsSetOnceAndHoldsAcrossThreads() {
        IOException failure = new IOException();
        assertThat(Nesting.isRetried(failure)).isFalse();
        onAnotherThread(() -> {
            Nesting.markRetried(failure);
            Nesting.markRetried(failure);
            return failure;
        });
        assertThat(failure.getSuppressed()).hasSize(1);
        assertThat(Nesting.isRetried(new UncheckedIOException(failure))).isTrue();

        assertThatThrownBy(() -> outer.callIdempotent(bench.failing(() -> failure)))
                .isSameAs(failure);
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void aModulesMarkOnAFailureThatTakesNoSuppressedOnesStillStopsTheEnclosingCall() {
        Exception bare = new Exception(null, new IOException(), false, false) {};
        assertThatThrownBy(() -> outer.callIdempotent(bench.failing(() -> {
                    Nesting.markRetried(bare);
                    return bare;
                })))
                .isSameAs(bare);
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void aDeadlineStillBindsAfterANestedCallHasReturnedAndAcrossClocks() throws Exception {
        Dependency hasty = bench.dependency("deadline=2s");
        Dependency elsewhere = new Bench().dependency();
        bench.clock.advance(ofHours(1));
        Duration left = hasty.call(() -> {
            inner.call(() -> "first step");
            return elsewhere.call(() -> Dependency.timeLeft().orElseThrow());
        });
        assertThat(left).isEqualTo(ofSeconds(2));
    }

    @Test
    void aDeadlinePassesAtItsMoment() {
        bench.clock.advance(ofHours(1));
        Deadline deadline = Deadline.after(bench.clock, ofSeconds(2));
        bench.clock.advance(ofSeconds(2).minusNanos(1));
        assertThat(deadline.passed()).isFalse();
        bench.clock.advance(Duration.ofNanos(1));
        assertThat(deadline.passed()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void anInnerDeadlineNeverOutlivesTheOuter(Bench.Mode mode) throws Exception {
        Dependency hasty = bench.dependency("deadline=2s");
        List<Duration> left = bench.call(mode, hasty, () -> {
            bench.clock.sleep(ofMillis(500));
            return bench.call(
                    mode,
                    inner,
                    () -> List.of(
                            Dependency.timeLeft().orElseThrow(),
                            Deadline.after(bench.clock, ofHours(1)).remaining()));
        });
        assertThat(left).containsExactly(ofMillis(1500), ofMillis(1500));
        assertThat(Deadline.after(bench.clock, ofHours(1)).remaining()).isEqualTo(ofHours(1));
    }

    @ParameterizedTest
    @EnumSource
    void aDefaultDeadlineNeitherRefusesNorShortensAnInnerCall(Bench.Mode mode) throws Exception {
        List<Duration> left = bench.call(mode, outer, () -> {
            bench.clock.sleep(ofSeconds(31));
            return bench.call(
                    mode,
                    inner,
                    () -> List.of(
                            Dependency.timeLeft().orElseThrow(),
                            Deadline.after(bench.clock, ofHours(1)).remaining()));
        });
        assertThat(left).containsExactly(ofSeconds(30), ofHours(1));
    }

    @Test
    void aSetDeadlineBindsThroughALayerThatSetsNone() {
        Dependency patient = bench.dependency("deadline=2m");
        assertThatThrownBy(() ->
                        patient.call(() -> middle.call(() -> bench.get(inner.callAsync(CompletableFuture::new)))))
                .isInstanceOf(TimeoutException.class);
        assertThat(bench.clock.elapsed()).isEqualTo(ofMinutes(2));
    }

    @Test
    void aDefaultDeadlineCancelsNoStage() throws Exception {
        assertThat(bench.get(outer.callAsync(() -> inner.callAsync(() -> bench.later(ofHours(1), () -> "uploaded")))))
                .isEqualTo("uploaded");
    }

    @ParameterizedTest
    @EnumSource
    void noInnerCallStartsAfterTheOuterDeadline(Bench.Mode mode) {
        assertThatThrownBy(() -> bench.dependency("deadline=30s").call(() -> {
                    bench.clock.sleep(ofSeconds(31));
                    return bench.call(mode, inner, bench.attempts::incrementAndGet);
                }))
                .isInstanceOf(DeadlineExceededException.class);
        assertThat(bench.attempts).hasValue(0);
    }
}
