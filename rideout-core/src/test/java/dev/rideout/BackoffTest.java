package dev.rideout;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BackoffTest {
    private static List<Long> waits(String... settings) {
        Backoff backoff = Bench.policy(settings).retry();
        return IntStream.rangeClosed(1, 5)
                .mapToObj(n -> backoff.base(n).toMillis())
                .toList();
    }

    @Test
    void eachShapeGivesItsSchedule() {
        assertThat(waits()).containsExactly(50L, 100L, 200L, 400L, 800L);
        assertThat(waits("multiplier=3", "max-delay=1s")).containsExactly(50L, 150L, 450L, 1000L, 1000L);
        assertThat(waits("backoff=immediate")).containsOnly(0L);
        assertThat(waits("backoff=fixed")).containsOnly(50L);
        assertThat(waits("backoff=random", "max-delay=150ms")).containsOnly(100L);
        assertThat(waits("backoff=fibonacci")).containsExactly(50L, 100L, 150L, 250L, 400L);
        assertThat(waits("backoff=1s, 3s,5s")).containsExactly(1000L, 3000L, 5000L, 5000L, 5000L);
    }

    @Test
    void onlyACapThatWasGivenShortensAWaitThatWasGiven() {
        assertThat(waits("backoff=1s,20s")).endsWith(20_000L);
        assertThat(waits("backoff=fixed", "initial-delay=20s")).containsOnly(20_000L);
        assertThat(waits("backoff=1s,20s", "max-delay=2s")).endsWith(2000L);
    }

    @ParameterizedTest
    @CsvSource({
        "jitter=none, 200, 200",
        "jitter=full, 0, 200",
        "jitter=equal, 100, 200",
        "jitter=decorrelated, 50, 900",
        "backoff=random, 50, 5000"
    })
    void jitterFillsItsRangeAndNoMore(String setting, long least, long most) {
        Backoff backoff = Bench.policy(setting).retry();
        Random random = new Random(1);
        var drawn = IntStream.range(0, 5000)
                .mapToLong(n -> backoff.next(3, ofMillis(300), random).toMillis())
                .summaryStatistics();
        long slack = (most - least) / 50;
        assertThat(drawn.getMin()).isBetween(least, least + slack);
        assertThat(drawn.getMax()).isBetween(most - slack, most);
    }

    @Test
    void theThousandAndTwentyFifthWaitIsTheCap() {
        assertThat(Policy.defaults().retry().base(1025)).isEqualTo(ofSeconds(5));
        assertThat(Bench.policy("multiplier=1e308").retry().base(3)).isEqualTo(ofSeconds(5));
        assertThat(Bench.policy("backoff=fibonacci").retry().base(Integer.MAX_VALUE))
                .isEqualTo(ofSeconds(5));
    }

    @Property(seed = "1")
    void everyWaitLiesBetweenZeroAndTheCap(
            @ForAll Backoff.Shape shape,
            @ForAll Backoff.Jitter jitter,
            @ForAll @LongRange(max = 31_536_000_000L) long initial,
            @ForAll @LongRange(max = 31_536_000_000L) long cap,
            @ForAll @DoubleRange(min = 1, max = 1e300) double multiplier,
            @ForAll @IntRange(min = 1) int retry,
            @ForAll long previous) {
        Backoff backoff = Policy.builder()
                .backoff(shape)
                .jitter(jitter)
                .initialDelay(ofMillis(initial))
                .maxDelay(ofMillis(cap))
                .multiplier(multiplier)
                .build()
                .retry();
        assertThat(backoff.base(retry)).isBetween(Duration.ZERO, ofMillis(cap));
        assertThat(backoff.next(retry, Duration.ofNanos(previous), new Random(previous)))
                .isBetween(Duration.ZERO, ofMillis(cap));
    }
}
