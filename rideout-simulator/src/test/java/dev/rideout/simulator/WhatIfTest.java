package dev.rideout.simulator;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.rideout.Policy;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class WhatIfTest {
    private static final Policy CLASSIC = Policy.of(Map.of("preset", "classic"));

    @Test
    void classicFindsTheServerWithTheProbeAtSevenSeconds() {
        WhatIf result = WhatIf.of(CLASSIC, true, ofSeconds(4), 1);

        assertThat(result.resumedAfter()).isCloseTo(ofSeconds(3), ofMillis(5));
        assertThat(result.probes()).isEqualTo(3);
        assertThat(result.opened()).isFalse();
        assertThat(result.failingFor()).isZero();
    }

    @Test
    void classicOpensAfterItsFifthProbeAndFailsCallsUntilTheSixth() {
        WhatIf result = WhatIf.of(CLASSIC, true, ofSeconds(40), 1);

        assertThat(result.openedAfter()).isCloseTo(ofSeconds(31), ofMillis(5));
        assertThat(result.probes()).isEqualTo(6);
        assertThat(result.resumedAfter()).isCloseTo(ofSeconds(7), ofMillis(50));
        assertThat(result.failingFor()).isCloseTo(ofSeconds(47), ofMillis(50));
    }

    @Test
    void theDefaultsRideOutTwentySecondsAndResumeWithinTheirLongestWait() {
        for (int seed = 0; seed < 10; seed++) {
            WhatIf result = WhatIf.of(Policy.defaults(), true, ofSeconds(20), seed);

            assertThat(result.resumedAfter()).isBetween(Duration.ZERO, ofMillis(500));
            assertThat(result.failingFor()).isZero();
            assertThat(result).isEqualTo(WhatIf.of(Policy.defaults(), true, ofSeconds(20), seed));
        }
    }

    @Test
    void withoutAProbeTheCircuitOpensAtOnceAndTrialsFindTheServer() {
        WhatIf result = WhatIf.of(Policy.defaults(), false, ofSeconds(20), 1);

        assertThat(result.openedAfter()).isLessThan(ofMillis(100));
        assertThat(result.probes()).isBetween(4, 9);
        assertThat(result.failingFor()).isCloseTo(ofSeconds(20).plus(result.resumedAfter()), ofMillis(100));
    }

    @Test
    void takesNoOutageAndALongOneButNoneOverAWeek() {
        assertThat(WhatIf.of(CLASSIC, true, Duration.ZERO, 1).resumedAfter()).isZero();
        assertThat(WhatIf.of(CLASSIC, true, ofDays(7), 1).resumedAfter()).isLessThan(ofSeconds(17));
        assertThatIllegalArgumentException().isThrownBy(() -> WhatIf.of(CLASSIC, true, ofDays(8), 1));
    }
}
