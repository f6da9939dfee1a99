package dev.rideout.testkit.clock;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class VirtualClockTest {
    private final VirtualClock clock = new VirtualClock(Instant.EPOCH);
    private final List<String> seen = new ArrayList<>();

    private Runnable note(String name) {
        return () -> seen.add(name + "@" + clock.elapsed().toSeconds());
    }

    @Test
    void thousandsOfTasksKeepTheirOrderWhileOthersAreCancelled() {
        record Planned(int number, long at, Clock.Task task) {}
        var random = new SplittableRandom(1);
        List<Planned> kept = new ArrayList<>();
        List<Integer> ran = new ArrayList<>();
        for (int i = 0; i < 5000; i++) {
            int number = i;
            long at = clock.elapsed().toSeconds() + random.nextInt(100);
            kept.add(new Planned(
                    number, at, clock.schedule(ofSeconds(at).minus(clock.elapsed()), () -> ran.add(number))));
            int victim = random.nextInt(kept.size());
            if (random.nextBoolean()) {
                kept.get(victim).task().cancel();
                if (!ran.contains(kept.get(victim).number())) {
                    kept.remove(victim);
                }
            }
            if (i % 50 == 0) {
                clock.advance(ofSeconds(1));
            }
        }
        assertThat(clock.pending()).isEqualTo(kept.size() - ran.size()).isGreaterThan(500);
        clock.advance(ofHours(1));

        kept.sort(Comparator.comparingLong(Planned::at).thenComparingInt(Planned::number));
        assertThat(ran).isEqualTo(kept.stream().map(Planned::number).toList());
    }

    @Test
    void tasksRunAtTheirOwnTimeInOrderOfSubmission() {
        clock.schedule(ofSeconds(2), note("b"));
        clock.schedule(ofSeconds(2), note("c"));
        clock.schedule(ofSeconds(1), note("cancelled")).cancel();
        clock.schedule(ofSeconds(9), note("later"));
        clock.execute(note("a"));
        clock.advance(ofSeconds(5));
        assertThat(seen).containsExactly("a@0", "b@2", "c@2");
        assertThat(clock.now()).isEqualTo(Instant.ofEpochSecond(5));
        assertThat(clock.pending()).isOne();
    }

    @Test
    void awaitingMovesTheClockNoFurtherThanNeeded() throws Exception {
        CompletableFuture<String> future = new CompletableFuture<>();
        clock.schedule(ofSeconds(3), () -> future.complete("done"));
        clock.schedule(ofSeconds(4), note("later"));
        assertThat(clock.await(future)).isEqualTo("done");
        assertThat(clock.elapsed()).isEqualTo(ofSeconds(3));
    }

    @Test
    void awaitingWhatNeverCompletesFailsAndDoesNotHang() {
        assertThatThrownBy(() -> clock.await(new CompletableFuture<>())).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void cancellingASleepingTaskInterruptsThatTaskAlone() throws Exception {
        Clock.Task sleeper = clock.execute(() -> {
            try {
                clock.sleep(ofHours(1));
            } catch (InterruptedException e) {
                note("interrupted").run();
            }
        });
        clock.schedule(ofSeconds(2), sleeper::cancel);
        clock.sleep(ofSeconds(5));
        assertThat(seen).containsExactly("interrupted@2");
        assertThat(clock.elapsed()).isEqualTo(ofSeconds(5));
    }

    @Test
    void timeCannotGoBack() {
        assertThatThrownBy(() -> clock.advance(ofSeconds(-1))).isInstanceOf(IllegalArgumentException.class);
    }
}
