package dev.rideout;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Event.GaveUp.Reason;
import java.io.IOException;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AsyncTest {
    private final Bench bench = new Bench();
    private final List<CompletableFuture<String>> started = new ArrayList<>();

    private CompletableFuture<String> hang() {
        CompletableFuture<String> stage = new CompletableFuture<>();
        started.add(stage);
        return stage;
    }

    @Test
    void anAttemptThatOutlastsItsTimeoutIsCancelledAndRetried() {
        CompletableFuture<String> call = bench.dependency("attempt-timeout=1s").callIdempotentAsync(this::hang);
        assertThatThrownBy(() -> bench.get(call)).isInstanceOf(TimeoutException.class);
        assertThat(started).hasSize(3).allMatch(CompletableFuture::isCancelled);
        assertThat(bench.clock.elapsed()).isEqualTo(ofMillis(3150));
    }

    @Test
    void aWriteThatTimedOutIsNotRepeatedWhateverTheRulesSay() {
        Dependency remote = bench.builder("remote", "attempt-timeout=1s")
                .onException(TimeoutException.class, e -> Failure.neverApplied())
                .build();
        assertThatThrownBy(() -> bench.get(remote.callAsync(this::hang))).isInstanceOf(TimeoutException.class);
        assertThat(started).hasSize(1);
    }

    @Test
    void aDeadlineThatWasSetCutsARunningAttempt() {
        assertThatThrownBy(() -> bench.get(bench.dependency("deadline=30s").callIdempotentAsync(this::hang)))
                .isInstanceOf(TimeoutException.class);
        assertThat(bench.clock.elapsed()).isEqualTo(ofSeconds(30));
        assertThat(started).hasSize(1);
    }

    @Test
    void theLateResultOfAStageThatCannotBeCancelledIsDiscarded() {
        List<String> discarded = new ArrayList<>();
        Dependency remote = bench.builder("remote", "attempt-timeout=1s")
                .onDiscard(String.class, discarded::add)
                .build();
        assertThatThrownBy(() -> bench.get(remote.callAsync(() -> hang().minimalCompletionStage())))
                .isInstanceOf(TimeoutException.class);
        started.get(0).complete("late");
        assertThat(discarded).containsExactly("late");
    }

    @Test
    void cancellingDuringAWaitStopsTheRetriesAndFreesTheBulkhead() {
        Dependency remote = bench.dependency("max-concurrent=1", "max-waiting=0");
        remote.callIdempotentAsync(Bench.staged(bench.failing(IOException::new)))
                .cancel(false);
        assertThat(remote.call(() -> "ok")).isEqualTo("ok");
        bench.clock.advance(ofMinutes(1));
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void cancellingDuringAnAttemptCancelsItAndBlamesNobody() {
        Dependency remote = bench.dependency("max-concurrent=1", "max-waiting=0", "open-after-failures=1");
        remote.callIdempotentAsync(this::hang).cancel(false);
        assertThat(bench.clock.pending()).isZero();
        assertThat(started).singleElement().matches(CompletableFuture::isCancelled);
        assertThat(remote.call(() -> "ok")).isEqualTo("ok");
    }

    @Test
    void anExecutorThatRejectsTheRetryEndsTheCallWithItsLastFailure() {
        Dependency remote = bench.builder("remote")
                .executor(task -> {
                    throw new RejectedExecutionException();
                })
                .build();
        CompletableFuture<String> call = remote.callIdempotentAsync(Bench.staged(bench.failing(IOException::new)));
        assertThatThrownBy(() -> bench.get(call)).isInstanceOf(IOException.class);
        bench.clock.advance(ofMinutes(1));
        assertThat(bench.attempts).hasValue(1);
        assertThat(bench.reasons()).containsExactly(Reason.SHED);
    }

    @Test
    void anExecutorThatSitsOnTheRetryCannotOutlastTheDeadline() {
        List<Runnable> queued = new ArrayList<>();
        Dependency remote = bench.builder("remote").executor(queued::add).build();
        CompletableFuture<String> call = remote.callIdempotentAsync(Bench.staged(bench.failing(IOException::new)));
        assertThatThrownBy(() -> bench.get(call)).isInstanceOf(IOException.class);
        assertThat(bench.clock.elapsed()).isEqualTo(ofSeconds(30));
        queued.get(0).run();
        assertThat(bench.attempts).hasValue(1);
    }

    @Test
    void anOperationThatThrowsOrReturnsNoStageFailsTheFuture() throws Exception {
        Operation<String, Exception> flaky = bench.failing(1, ConnectException::new);
        assertThat(bench.get(bench.dependency().callAsync(() -> completedFuture(flaky.run()))))
                .isEqualTo("ok");
        CompletableFuture<String> call = bench.dependency().callAsync(() -> null);
        assertThatThrownBy(() -> bench.get(call)).isInstanceOf(NullPointerException.class);
    }

    @Test
    void theBulkheadQueuesInOrderAndShedsTheRest() {
        Dependency remote = bench.dependency("max-concurrent=1", "max-waiting=2");
        List<CompletableFuture<String>> calls = IntStream.range(0, 4)
                .mapToObj(n -> remote.callAsync(this::hang))
                .toList();
        assertThatThrownBy(calls.get(3)::join).hasCauseInstanceOf(ShedException.class);
        assertThatThrownBy(() -> remote.call(() -> "ok")).isInstanceOf(ShedException.class);
        assertThat(bench.events(Event.Shed.class)).hasSize(2);
        for (int n = 0; n < 3; n++) {
            assertThat(started).hasSize(n + 1);
            started.get(n).complete("reply " + n);
            bench.clock.runDue();
            assertThat(calls.get(n)).isCompletedWithValue("reply " + n);
        }
    }

    @Test
    void tenThousandCallersWaitOutAnOutageBehindOneProber() {
        AtomicInteger probes = new AtomicInteger();
        Operation<String, Exception> server = () -> {
            if (bench.clock.elapsed().compareTo(ofSeconds(3)) < 0) {
                throw new ConnectException();
            }
            return "ok";
        };
        Dependency remote = bench.builder("remote", "open-after=30s")
                .probe(() -> {
                    probes.incrementAndGet();
                    server.run();
                })
                .build();
        List<CompletableFuture<String>> calls = IntStream.range(0, 10_000)
                .mapToObj(n -> remote.callAsync(() -> {
                    bench.attempts.incrementAndGet();
                    return bench.later(ofMillis(1), server::run);
                }))
                .toList();
        bench.clock.advance(ofMillis(3600));
        assertThat(calls).allMatch(call -> "ok".equals(call.getNow("pending")));
        assertThat(bench.attempts).hasValue(20_000);
        assertThat(probes).hasValue(10);
    }

    @Test
    void asyncCallsEarnRetriesOnceEach() {
        Dependency remote = bench.dependency(
                "retry-budget=50%",
                "max-attempts=100", "backoff=immediate", "open-after=1h", "open-at-failure-rate=none");
        assertThat(remote.callAsync(() -> completedFuture("ok"))).isCompleted();
        assertThatThrownBy(() -> bench.get(remote.callAsync(Bench.staged(bench.failing(ConnectException::new)))))
                .isInstanceOf(ConnectException.class);
        // The first attempt, the reserve of ten, and two halves.
        assertThat(bench.attempts).hasValue(12);
    }

    @Test
    void cancellingInAWaitReleasesTheLastResultAndLeavesNoTimer() {
        List<String> released = new ArrayList<>();
        Dependency remote = bench.builder("remote")
                .onResult(String.class, result -> Failure.neverApplied())
                .onDiscard(String.class, released::add)
                .build();
        remote.callAsync(() -> completedFuture("busy")).cancel(true);
        bench.clock.runDue();
        assertThat(released).containsExactly("busy");
        assertThat(bench.clock.pending()).isZero();
    }

    @Test
    void aCallCancelledFromItsOwnAttemptReleasesTheResult() {
        List<String> released = new ArrayList<>();
        Dependency remote =
                bench.builder("remote").onDiscard(String.class, released::add).build();
        started.add(remote.callAsync(() -> {
            if (started.isEmpty()) {
                throw new ConnectException();
            }
            started.get(0).cancel(true);
            return completedFuture("late");
        }));
        bench.clock.advance(ofSeconds(1));
        assertThat(released).containsExactly("late");
    }

    @Test
    void anOperationThatIsInterruptedLeavesTheFlagSet() {
        CompletableFuture<String> call = bench.dependency().callAsync(() -> {
            throw new InterruptedException();
        });
        assertThat(Thread.interrupted()).isTrue();
        assertThat(call).isCompletedExceptionally();
    }
}
