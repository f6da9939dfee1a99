package dev.rideout.simulator;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.rideout.Policy;
import dev.rideout.simulator.Outcome.Second;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScenarioTest {
    /** A hundred calls a second, and an outage from 10 s to 30 s. */
    private static Scenario small(String changes) {
        Map<String, String> settings = new HashMap<>(Map.of("clients", "20"));
        settings.putAll(pairs(changes));
        return Scenario.of(settings);
    }

    private static Map<String, String> pairs(String text) {
        Map<String, String> pairs = new HashMap<>();
        text.replace(' ', '\n').lines().map(pair -> pair.split("=", 2)).forEach(pair -> pairs.put(pair[0], pair[1]));
        return pairs;
    }

    private static Candidate policy(String settings) {
        return Candidate.of("mine", Policy.of(pairs(settings)));
    }

    @Test
    void theDocumentedExampleRidesOutItsOutage() {
        // docs:begin simulate
        Scenario scenario = Scenario.of(Map.of("clients", "20", "outage", "45s"));
        Policy patient = Policy.of(Map.of("deadline", "2m", "open-after", "1m"));
        Outcome outcome = scenario.run(Candidate.of("patient", patient));
        assertThat(outcome.errors()).isZero();
        // docs:end
        assertThat(scenario.run(Candidate.named("defaults")).errors()).isPositive();
    }

    @Test
    void withoutRetriesExactlyTheCallsOfTheOutageFail() {
        Outcome outcome = small("warm-up=0s").run(Candidate.named("no-retry"));

        long during = outcome.seconds().subList(10, 30).stream()
                .mapToLong(Second::calls)
                .sum();
        assertThat(during).isCloseTo(2000, withinPercentage(10));
        // A call under way as the server goes is cut off too.
        assertThat(outcome.errors()).isBetween(during, during + 5);
        assertThat(outcome.amplification()).isEqualTo(1);
        assertThat(outcome.probes()).isZero();
        assertThat(outcome.recovery()).isLessThan(ofMillis(100));
    }

    @Test
    void aBacklogOfHeldCallsDrainsAtTheServersSpareCapacity() {
        Outcome outcome = small("warm-up=0s capacity=200").run(Candidate.named("defaults"));

        // 2,000 calls wait, and the server has 100 a second to spare.
        assertThat(outcome.errors()).isZero();
        assertThat(outcome.recovery()).isCloseTo(ofSeconds(20), ofSeconds(3));
        assertThat(outcome.seconds().subList(32, 45))
                .allSatisfy(second -> assertThat(second.succeeded()).isBetween(198, 202));
    }

    @Test
    void aColdServerStartsAtATenthOfItsCapacity() {
        Scenario scenario = small("warm-up=100s capacity=200 queue=2h");
        Outcome outcome = scenario.run(Candidate.named("no-retry"));

        assertThat(outcome.seconds().get(31).succeeded()).isBetween(21, 25);
        assertThat(outcome.seconds().get(80).succeeded()).isBetween(109, 113);
        assertThat(scenario.capacityAt(ofSeconds(80))).isCloseTo(110, withinPercentage(0.1));
    }

    @Test
    void naiveRetriesKeepAServiceDownThatTheDefaultsLetRecover() {
        Scenario scenario = small("for=http timeout=1s duration=90s");
        Outcome naive = scenario.run(Candidate.named("naive-retry"));
        Outcome defaults = scenario.run(Candidate.named("defaults"));

        assertThat(naive.recovery()).isNull();
        assertThat(naive.amplification()).isGreaterThan(5);
        assertThat(naive.errorsByCause()).containsKeys("refused", "timed_out", "overloaded");
        assertThat(defaults.recovery()).isLessThan(ofSeconds(15));
        assertThat(defaults.peakLoad()).isLessThan(naive.peakLoad() / 5);
        assertThat(defaults.errorsByCause()).containsKey("circuit_open");
        assertThat(defaults.probes()).isZero();
    }

    @Test
    void aPolicysOwnAttemptTimeoutReplacesTheScenarios() {
        Scenario scenario = small("for=http timeout=50ms latency=100ms");

        assertThat(scenario.run(policy("")).resume()).isNull();
        assertThat(scenario.run(policy("attempt-timeout=5s")).resume()).isNotNull();
    }

    @Test
    void eachProcessProbesOnItsOwnSchedule() {
        Outcome outcome = small("").run(Candidate.named("classic"));

        // At 1, 3, 7, 15 and 31 s.
        assertThat(outcome.probes()).isEqualTo(20 * 5);
        assertThat(outcome.resume()).isCloseTo(ofSeconds(11), ofMillis(200));
    }

    @Test
    void threadsAndMaxWaitingBoundTheCallsThatAreHeld() {
        Outcome threads = small("threads=3").run(Candidate.named("defaults"));
        Outcome shedding = small("").run(policy("max-waiting=3"));

        assertThat(threads.seconds().get(29).underWay()).isEqualTo(20 * 3);
        assertThat(threads.errors()).isZero();
        assertThat(shedding.seconds().get(29).underWay()).isBetween(20 * 3, 20 * 3 + 1);
        assertThat(shedding.errorsByCause()).containsKey("shed");
    }

    @Test
    void aSeedFixesTheOutcomeAndEveryPolicyMeetsTheSameCalls() {
        Outcome first = small("seed=7").run(Candidate.named("defaults"));

        assertThat(small("seed=7").run(Candidate.named("defaults"))).isEqualTo(first);
        assertThat(small("seed=8").run(Candidate.named("defaults"))).isNotEqualTo(first);
        assertThat(small("seed=7").run(Candidate.named("naive-retry")).calls()).isEqualTo(first.calls());
    }

    @Test
    void callsUnderWayAtTheEndAreFollowedToTheirOwn() {
        Outcome outcome = small("duration=35s").run(policy("reconnect.backoff=1h deadline=10m open-after=1d"));

        assertThat(outcome.recovery()).isNull();
        assertThat(outcome.slowest()).isEqualTo(ofMinutes(10));
        assertThat(outcome.errors()).isCloseTo(2500, withinPercentage(10));
    }

    @Test
    void itsSettingsMakeTheSameScenarioAgain() {
        for (Scenario scenario : new Scenario[] {small("rate=0.35"), small("for=HTTP outage=PT1M")}) {
            assertThat(Scenario.of(scenario.settings()).settings()).isEqualTo(scenario.settings());
        }
        assertThat(small("rate=0.35").settings()).containsEntry("capacity", "14");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            client=5                 | Did you mean clients?
            clients=100001           | a whole number from 1 to 100000
            clients=1,000            | in digits alone
            seed=9999999999999999999 | a whole number from 0
            rate=0                   | from 0.001
            rate=NaN                 | from 0.001
            outage=20                | such as 500ms, 20s or 5m
            outage=2h                | the limit is 2h
            duration=30s             | Make it at least 35s
            rate=100000              | the limit is 50,000,000
            timeout=1s               | only for http
            for=kafka                | database or http
            """)
    void refusesBadSettingsByName(String setting, String complaint) {
        assertThatIllegalArgumentException().isThrownBy(() -> small(setting)).withMessageContaining(complaint);
    }
}
