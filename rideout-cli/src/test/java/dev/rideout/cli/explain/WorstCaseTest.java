package dev.rideout.cli.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Dependency;
import dev.rideout.Failure;
import dev.rideout.Policy;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each bound is held against the real core. It must never be passed, and must often be met below the deadline. */
class WorstCaseTest {
    private static final int SEEDS = 300;

    private interface Wait {
        Duration under(Policy policy, Random random) throws Exception;
    }

    @ParameterizedTest
    @CsvSource({"retries, false", "silent, true"})
    void aCallEndsWithinItsBound(String id, boolean hangs) throws Exception {
        holds(Subject.OTHER, id, (policy, random) -> {
            var clock = new VirtualClock();
            try (Dependency dependency = builder(policy, clock, random).build()) {
                return timeToFail(
                        clock,
                        dependency.callIdempotentAsync(() -> hangs
                                ? new CompletableFuture<>()
                                : CompletableFuture.failedFuture(new ConnectException())));
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"refused, false", "silent, true"})
    void aWaitForADatabaseEndsWithinItsBound(String id, boolean hangs) throws Exception {
        holds(Subject.DATABASE, id, (policy, random) -> {
            var clock = new VirtualClock();
            Gate.Builder builder = Gate.builder("db", policy)
                    .isolated()
                    .clock(clock)
                    .random(random)
                    .probe(() -> {
                        if (hangs) {
                            clock.sleep(Duration.ofHours(1));
                        }
                        throw new ConnectException();
                    });
            try (Gate gate = builder.build()) {
                Deadline deadline = Deadline.after(clock, policy.deadline());
                gate.enter(deadline).unreachable(new ConnectException());
                return timeToFail(clock, gate.admit(deadline));
            }
        });
    }

    @Test
    void linesHintsAndAFlappingServerNeverTakeACallPastTheLastBound() {
        int reached = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            var random = new Random(seed);
            Explanation explanation = explanation(Subject.OTHER, random);
            Duration bound = bound(explanation, "any");
            var clock = new VirtualClock();
            Dependency.Builder builder = builder(explanation.policy(), clock, random)
                    .onException(
                            IllegalStateException.class,
                            e -> Failure.overloaded(Duration.ofMillis(random.nextInt(9000))));
            if (random.nextBoolean()) {
                builder.probe(() -> {
                    if (random.nextInt(3) > 0) {
                        throw new ConnectException();
                    }
                });
            }
            List<Exception> failures = List.of(new ConnectException(), new IOException(), new IllegalStateException());
            try (Dependency dependency = builder.build()) {
                var calls = new ArrayList<CompletableFuture<Duration>>();
                for (int caller = 0; caller < 5; caller++) {
                    calls.add(dependency
                            .callIdempotentAsync(() -> {
                                var answer = new CompletableFuture<String>();
                                Exception failure = failures.get(random.nextInt(3));
                                clock.schedule(
                                        Duration.ofMillis(random.nextInt(3000)),
                                        () -> answer.completeExceptionally(failure));
                                return answer;
                            })
                            .handle((result, failure) -> clock.elapsed()));
                }
                clock.advance(bound);
                assertThat(calls).as("seed %d", seed).allMatch(CompletableFuture::isDone);
                reached += calls.stream().map(CompletableFuture::join).anyMatch(bound::equals) ? 1 : 0;
            }
        }
        assertThat(reached).isGreaterThan(10);
    }

    private static void holds(Subject subject, String id, Wait wait) throws Exception {
        int met = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            var random = new Random(seed);
            Explanation explanation = explanation(subject, random);
            Duration bound = bound(explanation, id);

            Duration waited = wait.under(explanation.policy(), random);

            assertThat(waited).as("seed %d, %s", seed, explanation.policy()).isLessThanOrEqualTo(bound);
            met += waited.equals(bound)
                            && !bound.isZero()
                            && !bound.equals(explanation.policy().deadline())
                    ? 1
                    : 0;
        }
        assertThat(met).as("runs that met a bound below the deadline").isGreaterThan(5);
    }

    private static Duration timeToFail(VirtualClock clock, CompletableFuture<?> call) throws Exception {
        Duration waited = clock.await(call.handle((result, failure) -> clock.elapsed()));
        assertThat(call).isCompletedExceptionally();
        return waited;
    }

    private static Dependency.Builder builder(Policy policy, VirtualClock clock, Random random) {
        return Dependency.builder("service", policy)
                .isolated()
                .clock(clock)
                .random(random)
                .executor(Runnable::run);
    }

    private static Duration bound(Explanation explanation, String id) {
        return new WorstCase(explanation)
                .bounds().stream()
                        .filter(bound -> bound.id().equals(id))
                        .findAny()
                        .orElseThrow()
                        .most();
    }

    private static Explanation explanation(Subject subject, Random random) {
        var source = new Source(subject);
        Function<String, String> oneOf = words -> {
            String[] choices = words.split(" ", -1);
            return choices[random.nextInt(choices.length)];
        };
        var choices = new ArrayList<>(List.of(
                "max-attempts=1 2 3 5 8",
                "deadline=700ms 4s 30s 60s",
                "attempt-timeout=none 100ms 1s 8s",
                "open-after-failures=1 3 5 10",
                "open-after=0s 0s 300ms 3s",
                "max-concurrent=unlimited 1 3"));
        for (String prefix : List.of("", "reconnect.")) {
            choices.add(prefix + "backoff=exponential exponential fibonacci fixed random immediate 900ms,2s,100ms");
            choices.add(prefix + "jitter=none none full equal decorrelated");
            choices.add(prefix + "initial-delay=20ms 300ms 2s");
            choices.add(prefix + "max-delay=100ms 1s 10s");
            choices.add(prefix + "multiplier=1 1.5 4");
        }
        for (String choice : choices) {
            String[] halves = choice.split("=", 2);
            source.put(halves[0], oneOf.apply(halves[1]), Source.FLAG);
        }
        return Explanation.of(source);
    }
}
