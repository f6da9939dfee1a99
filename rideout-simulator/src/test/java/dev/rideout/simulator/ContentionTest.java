package dev.rideout.simulator;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.rideout.simulator.Contention.Result;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ContentionTest {
    private static Result run(String name, String clients) {
        return Contention.of(Map.of("clients", clients, "runs", "20")).run(Contention.named(name));
    }

    @Test
    void amongAHundredClientsJitterMoreThanHalvesTheCallsAndBackoffWithoutItFinishesLast() {
        Result none = run("no-backoff", "100");
        Result plain = run("no-jitter", "100");
        Result full = run("full-jitter", "100");
        Result equal = run("equal-jitter", "100");
        Result decorrelated = run("decorrelated-jitter", "100");

        assertThat(full.calls()).isLessThan(plain.calls() / 2);
        assertThat(equal.calls()).isLessThan(plain.calls() / 2);
        assertThat(decorrelated.calls()).isLessThan(none.calls() / 2);
        assertThat(plain.calls()).isLessThan(none.calls());
        assertThat(List.of(none, full, equal, decorrelated))
                .allSatisfy(other -> assertThat(other.time()).isLessThan(plain.time()));
    }

    @Test
    void aClientAloneWritesOnceInFourHops() {
        Result alone = run("full-jitter", "1");

        assertThat(alone.calls()).isEqualTo(1);
        assertThat(alone.time()).isCloseTo(ofMillis(40), ofMillis(3));
    }

    @Test
    void refusesMoreWorkThanTakesSeconds() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Contention.of(Map.of("clients", "1000", "runs", "21")))
                .withMessage("With 1000 clients, runs can be at most 20");
    }
}
