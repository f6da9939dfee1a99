package dev.rideout;

import static dev.rideout.CircuitState.OPEN;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.rideout.Event.GaveUp.Reason;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpTimeoutException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryTest {
    private final Bench bench = new Bench();

    @ParameterizedTest
    @EnumSource
    void aTransientFailureIsRetriedOnTheSchedule(Bench.Mode mode) throws Exception {
        assertThat(bench.callIdempotent(mode, bench.dependency(), bench.failing(2, IOException::new)))
                .isEqualTo("ok");
        assertThat(bench.clock.elapsed()).isEqualTo(ofMillis(150));
        assertThat(bench.events(Event.Retrying.class))
                .extracting(Event.Retrying::delay)
                .containsExactly(ofMillis(50), ofMillis(100));
        assertThat(bench.reasons()).isEmpty();
        assertThat(bench.clock.pending()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void givingUpThrowsTheCallersOwnExceptionWithItsHistoryAndOneReport(Bench.Mode mode) {
        Throwable thrown = catchThrowable(() -> bench.callIdempotent(
                mode, bench.dependency(), bench.failing(() -> new SocketException("attempt " + bench.attempts))));
        assertThat(thrown).isExactlyInstanceOf(SocketException.class).hasMessage("attempt 3");
        assertThat(AttemptHistory.of(thrown).get(0).attempts())
                .extracting(AttemptHistory.Attempt::elapsed)
                .containsExactly(ofMillis(0), ofMillis(50), ofMillis(150));
        assertThat(bench.events(Event.GaveUp.class))
                .containsExactly(new Event.GaveUp(
                        "remote",
                        bench.clock.now(),
                        3,
                        ofMillis(150),
                        Reason.ATTEMPTS_USED,
                        "java.net.SocketException"));
    }

    static Stream<Arguments> failures() {
        return Stream.of(
                Arguments.of(new ConnectException(), 3, 3),
                Arguments.of(new UnknownHostException(), 3, 3),
                Arguments.of(new HttpConnectTimeoutException(""), 3, 3),
                Arguments.of(new UncheckedIOException(new ConnectException()), 3, 3),
                Arguments.of(new IOException(new ConnectException()), 1, 3),
                Arguments.of(new HttpTimeoutException(""), 1, 3),
                Arguments.of(new SocketTimeoutException(), 1, 3),
                Arguments.of(new TimeoutException(), 1, 3),
                Arguments.of(new IllegalStateException(), 1, 1),
                Arguments.of(new InterruptedException(), 1, 1),
                Arguments.of(sql("40001"), 3, 3),
                Arguments.of(new RuntimeException(sql("40P01")), 3, 3),
                Arguments.of(sql("08001"), 3, 3),
                Arguments.of(sql("57P03"), 3, 3),
                Arguments.of(sql("08006"), 1, 3),
                Arguments.of(new SQLException("", "08S01", new ConnectException()), 1, 3),
                Arguments.of(sql("57P01"), 1, 3),
                Arguments.of(sql("57P02"), 1, 3),
                Arguments.of(sql("58000"), 1, 1),
                Arguments.of(sql("08007"), 1, 1),
                Arguments.of(new SQLException("", "40001", sql("08007")), 1, 1),
                Arguments.of(new SQLException("", "23505", new IOException()), 1, 1),
                Arguments.of(new SQLException("", null, new ConnectException()), 3, 3),
                Arguments.of(sql(null), 1, 1));
    }

    private static SQLException sql(String state) {
        return new SQLException(state, state);
    }

    @ParameterizedTest
    @MethodSource("failures")
    void aFailureIsRetriedOnlyWhereThatIsSafe(Exception failure, int byCall, int byIdempotentCall) {
        for (Bench.Mode mode : Bench.Mode.values()) {
            assertThatThrownBy(() -> bench.call(mode, bench.dependency(), bench.failing(() -> failure)))
                    .isSameAs(failure);
            assertThat(bench.attempts.getAndSet(0)).isEqualTo(byCall);
            assertThatThrownBy(() -> bench.callIdempotent(mode, bench.dependency(), bench.failing(() -> failure)))
                    .isSameAs(failure);
            assertThat(bench.attempts.getAndSet(0)).isEqualTo(byIdempotentCall);
        }
    }

    @Test
    void aPermanentFailureOrAnErrorPassesThroughUntouched() {
        Dependency remote = bench.dependency();
        assertThatThrownBy(() -> remote.callIdempotent(bench.failing(IllegalStateException::new)))
                .hasNoSuppressedExceptions();
        assertThatThrownBy(() -> remote.callIdempotent(() -> {
                    bench.attempts.incrementAndGet();
                    throw new LinkageError("", new IOException());
                }))
                .isInstanceOf(LinkageError.class);
        assertThat(bench.attempts).hasValue(2);
        assertThat(bench.events(Event.class)).isEmpty();
    }

    @Test
    void causesThatFormALoopAreStillClassified() {
        RuntimeException first = new RuntimeException();
        first.initCause(new RuntimeException(first));
        assertThat(catchThrowable(() -> bench.dependency().call(bench.failing(() -> first))) == first)
                .isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void aWaitThatWouldPassTheDeadlineIsNotStarted(Bench.Mode mode) {
        Dependency remote = bench.dependency("backoff=1s,3s", "deadline=3500ms", "max-attempts=9");
        assertThatThrownBy(() -> bench.callIdempotent(mode, remote, bench.failing(IOException::new)))
                .isInstanceOf(IOException.class);
        assertThat(bench.clock.elapsed()).isEqualTo(ofSeconds(1));
        assertThat(bench.reasons()).containsExactly(Reason.DEADLINE);
    }

    @ParameterizedTest
    @EnumSource
    void thousandsOfAttemptsNeitherOverflowNorGrowTheHistory(Bench.Mode mode) {
        Dependency remote = bench.dependency("max-attempts=3000", "deadline=1d", "retry-budget=unlimited");
        Throwable thrown = catchThrowable(() -> bench.call(mode, remote, bench.failing(() -> sql("40P01"))));
        assertThat(AttemptHistory.of(thrown).get(0).count()).isEqualTo(3000);
        assertThat(AttemptHistory.of(thrown).get(0).attempts()).hasSize(20);
    }

    @Test
    void anExceptionThatIsThrownAgainAndAgainIsRetriedEachTimeAndStaysSmall() {
        Dependency remote = bench.dependency("retry-budget=unlimited");
        SQLException shared = sql("40P01");
        for (int call = 0; call < 50; call++) {
            assertThatThrownBy(() -> remote.call(bench.failing(() -> shared))).isSameAs(shared);
        }
        assertThat(bench.attempts).hasValue(150);
        assertThat(shared.getSuppressed()).hasSize(16);
    }

    @ParameterizedTest
    @EnumSource
    void aRuleOverridesTheBuiltInKindThroughWrappers(Bench.Mode mode) throws Exception {
        Dependency remote = bench.builder("remote")
                .onException(ArithmeticException.class, e -> null)
                .onException(ArithmeticException.class, e -> Failure.neverApplied())
                .onException(ConnectException.class, e -> Failure.permanent())
                .build();
        assertThat(bench.call(mode, remote, bench.failing(1, () -> new RuntimeException(new ArithmeticException()))))
                .isEqualTo("ok");
        assertThatThrownBy(() -> bench.call(mode, remote, bench.failing(ConnectException::new)))
                .isInstanceOf(ConnectException.class);
        assertThat(bench.attempts).hasValue(3);
    }

    @ParameterizedTest
    @EnumSource
    void noRuleRetriesAnUnknownCommit(Bench.Mode mode) {
        Dependency remote = bench.builder("remote")
                .onException(Exception.class, e -> Failure.neverApplied())
                .build();
        assertThatThrownBy(() ->
                        bench.callIdempotent(mode, remote, bench.failing(() -> new RuntimeException(sql("08007")))))
                .hasCauseInstanceOf(SQLException.class);
        assertThat(bench.attempts).hasValue(1);
        assertThat(bench.reasons()).containsExactly(Reason.UNSAFE_TO_REPEAT);
    }

    @ParameterizedTest
    @EnumSource
    void failedResultsAreRetriedAndDiscardedExceptTheLast(Bench.Mode mode) throws Exception {
        List<Integer> discarded = new ArrayList<>();
        Dependency remote = bench.builder("remote")
                .onResult(Integer.class, n -> Failure.overloaded(ofSeconds(7)))
                .onDiscard(Integer.class, discarded::add)
                .build();
        assertThat(bench.<Integer>callIdempotent(mode, remote, bench.attempts::incrementAndGet))
                .isEqualTo(3);
        assertThat(discarded).containsExactly(1, 2);
        assertThat(bench.clock.elapsed()).as("the hint outranks max-delay").isEqualTo(ofSeconds(14));
        assertThat(bench.<Integer>call(mode, remote, bench.attempts::incrementAndGet))
                .isEqualTo(4);
    }

    @ParameterizedTest
    @EnumSource
    void aNullResultIsGoodUnlessARuleSaysOtherwise(Bench.Mode mode) throws Exception {
        Operation<String, Exception> nullAtFirst = () -> bench.attempts.incrementAndGet() < 3 ? null : "ok";
        assertThat(bench.call(mode, bench.dependency(), nullAtFirst)).isNull();
        Dependency strict =
                bench.builder("remote").onNullResult(Failure.neverApplied()).build();
        assertThat(bench.call(mode, strict, nullAtFirst)).isEqualTo("ok");
    }

    @Test
    void aHintBeyondTheDeadlineEndsTheCallAtOnce() {
        Dependency remote = bench.builder("remote")
                .onResult(String.class, r -> Failure.overloaded(ofSeconds(Long.MAX_VALUE)))
                .build();
        assertThat(remote.callIdempotent(() -> "busy")).isEqualTo("busy");
        assertThat(bench.clock.elapsed()).isZero();
        assertThat(bench.reasons()).containsExactly(Reason.DEADLINE);
    }

    @Test
    void aRuleThatThrowsDoesNotTurnASuccessIntoAnError() {
        Dependency remote = bench.builder("remote")
                .onResult(String.class, result -> {
                    bench.attempts.incrementAndGet();
                    throw new IllegalStateException();
                })
                .build();
        assertThat(remote.call(() -> "charged")).isEqualTo("charged");
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void anInterruptEndsTheWaitAtOnceAndStaysSet() {
        bench.clock.schedule(ofMillis(10), Thread.currentThread()::interrupt);
        Throwable thrown = catchThrowable(() -> bench.dependency().callIdempotent(bench.failing(IOException::new)));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(thrown).isInstanceOf(IOException.class);
        assertThat(bench.clock.elapsed()).isEqualTo(ofMillis(10));
        assertThat(bench.reasons()).containsExactly(Reason.INTERRUPTED);
    }

    @ParameterizedTest
    @ValueSource(strings = {"immediate", "1h"})
    void anInterruptStopsRetriesOnAResultOnTheSystemClock(String backoff) {
        Dependency remote = Dependency.builder("remote", Bench.policy("backoff=" + backoff, "deadline=1d"))
                .onResult(Integer.class, n -> Failure.maybeApplied())
                .build();
        int result = remote.callIdempotent(() -> {
            Thread.currentThread().interrupt();
            return bench.attempts.incrementAndGet();
        });
        assertThat(Thread.interrupted()).isTrue();
        assertThat(result).isOne();
    }

    @Test
    void theBudgetAllowsItsReserveAndThenAShareOfCalls() {
        Dependency remote = bench.dependency("backoff=immediate", "open-after=1h", "open-at-failure-rate=none");
        for (int call = 0; call < 1000; call++) {
            assertThatThrownBy(() -> remote.callIdempotent(bench.failing(IOException::new)))
                    .isInstanceOf(IOException.class);
        }
        assertThat(bench.attempts).hasValue(1000 + 10 + 100);
        assertThat(bench.reasons()).contains(Reason.BUDGET_EMPTY);
    }

    @ParameterizedTest
    @CsvSource({"5, 110", "11, 10"})
    void onlyRecentCallsPayForRetries(int idleSeconds, int retries) {
        Dependency remote = bench.dependency(
                "backoff=immediate", "max-attempts=9999", "open-after=1h", "open-at-failure-rate=none");
        for (int call = 0; call < 1000; call++) {
            remote.call(() -> "ok");
        }
        bench.clock.advance(ofSeconds(idleSeconds));
        assertThatThrownBy(() -> remote.callIdempotent(bench.failing(IOException::new)))
                .isInstanceOf(IOException.class);
        assertThat(bench.attempts).hasValue(1 + retries);
    }

    @Test
    void aBlockingAttemptLearnsItsTimeoutAndKeepsALateResult() throws Exception {
        Dependency remote = bench.dependency("attempt-timeout=2s", "open-after-failures=1");
        Duration left = remote.call(() -> {
            Duration atStart = Dependency.timeLeft().orElseThrow();
            bench.clock.sleep(ofSeconds(3));
            return atStart;
        });
        assertThat(left).isEqualTo(ofSeconds(2));
        assertThat(remote.state()).as("the overrun counts against the circuit").isEqualTo(OPEN);
        assertThat(Dependency.timeLeft()).isEmpty();
    }
}
