package dev.rideout.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;

class LevelsTest {
    @Test
    void aWarmUpAndPeaksThatPassAreNoLeak() {
        assertThat(judge(i -> Math.min(i, 200) + (i % 10 == 1 ? i : 0))).isEmpty();
    }

    @Test
    void anEarlyDipIsNoLeak() {
        assertThat(judge(i -> i > 600 && i < 800 ? 100 : 300)).isEmpty();
    }

    @Test
    void aFloorThatKeepsRisingIsALeak() {
        assertThat(judge(i -> 100 + i / 20)).containsExactly(Violation.LEAK);
    }

    private static Set<Violation> judge(LongUnaryOperator threads) {
        Levels levels = new Levels();
        for (long i = 0; i < 2000; i++) {
            levels.add(Map.of(Levels.Gauge.THREADS, threads.applyAsLong(i)));
        }
        Tally tally = new Tally();
        levels.check(tally);
        return tally.violations();
    }
}
