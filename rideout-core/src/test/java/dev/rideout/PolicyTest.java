package dev.rideout;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.rideout.spi.Settings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyTest {
    @Test
    void defaultsAreThoseDocumented() {
        Policy policy = Policy.defaults();
        assertThat(policy.maxAttempts()).isEqualTo(3);
        assertThat(policy.deadline()).isEqualTo(ofSeconds(30));
        assertThat(policy.retry().base(1)).isEqualTo(ofMillis(50));
        assertThat(policy.retry().maxDelay()).isEqualTo(ofSeconds(5));
        assertThat(policy.retry().jitter()).isEqualTo(Backoff.Jitter.FULL);
        assertThat(policy.reconnect().jitter()).isEqualTo(Backoff.Jitter.EQUAL);
        assertThat(policy.retryBudget()).hasValue(0.1);
        assertThat(policy.openAtFailureRate()).hasValue(0.5);
        assertThat(policy.attemptTimeout()).isEmpty();
        assertThat(policy.maxConcurrent()).isEmpty();
        assertThat(policy.opensAfter()).isEqualTo(ofMillis(775));
    }

    @ParameterizedTest
    @CsvSource({"classic, 31000", "classic-ha, 17500", "economy, 90000"})
    void aPresetOpensAfterItsLastWaitAndBeforeItsDeadline(String preset, long millis) {
        Policy policy = Policy.of(Map.of("preset", preset));
        assertThat(policy.opensAfter()).isEqualTo(ofMillis(millis)).isLessThan(policy.deadline());
        assertThat(policy.forDatabase().opensAfter()).isEqualTo(ofMillis(millis));
        assertThat(policy.isSet("deadline")).isTrue();
        assertThat(policy.isSet("max-attempts")).isFalse();
    }

    @Test
    void aKeyOverridesThePresetWhicheverComesFirst() {
        Policy policy = Policy.of(Map.of("deadline", "3s")).with(Map.of("preset", "economy"));
        assertThat(policy.deadline()).isEqualTo(ofSeconds(3));
    }

    @Test
    void aDatabaseHasItsOwnDefaultsUnderTheSameSettings() {
        Policy database = Policy.defaults().forDatabase().with(Map.of("max-attempts", "4"));
        assertThat(database.openAtFailureRate()).isEmpty();
        assertThat(database.opensAfter()).isEqualTo(ofMillis(30_275));
        assertThat(database.isSet("open-after")).isFalse();
        assertThat(Policy.of(Map.of("open-after", "2s")).forDatabase().openAfter())
                .isEqualTo(ofSeconds(2));
        assertThat(Policy.defaults().forDatabase()).isNotEqualTo(Policy.defaults());
    }

    @Test
    void opensAfterIsFiniteEvenWithoutWaits() {
        assertThat(Bench.policy("reconnect.backoff=immediate", "open-after=365d")
                        .opensAfter())
                .isEqualTo(ofDays(365));
        assertThat(Bench.policy("reconnect.backoff=1s", "open-after-failures=2000000")
                        .opensAfter())
                .isEqualTo(ofSeconds(2_000_000));
    }

    @Test
    void theBuilderSetsEveryKey() {
        Policy typed = Policy.builder()
                .preset(Policy.Preset.CLASSIC_HA)
                .backoff(List.of(ofSeconds(1), ofMillis(1500)))
                .initialDelay(ofMillis(1))
                .multiplier(1.5)
                .maxDelay(ofSeconds(2))
                .jitter(Backoff.Jitter.DECORRELATED)
                .maxAttempts(3)
                .deadline(ofMinutes(4))
                .attemptTimeout(ofSeconds(5))
                .retryBudgetPercent(6)
                .reconnectBackoff(Backoff.Shape.FIBONACCI)
                .reconnectInitialDelay(ofMillis(7))
                .reconnectMultiplier(8)
                .reconnectMaxDelay(ofSeconds(9))
                .reconnectJitter(Backoff.Jitter.FULL)
                .openAfterFailures(10)
                .openAfter(ofSeconds(11))
                .openAtFailurePercent(12)
                .slowCall(ofSeconds(13))
                .halfOpenAfter(ofSeconds(14))
                .maxConcurrent(15)
                .maxWaiting(0)
                .journal(Path.of("Logs/App.jsonl"))
                .build();
        assertThat(String.join(" ", typed.settings().values()))
                .isEqualTo(
                        "classic-ha 1s,1.5s 1ms 1.5 2s decorrelated 3 240s 5s 6% fibonacci 7ms 8 9s full 10 11s 12% 13s 14s 15 0 Logs/App.jsonl");
        assertThat(Policy.keys()).allMatch(typed::isSet);
        assertThat(Policy.of(typed.settings())).isEqualTo(typed).hasSameHashCodeAs(typed);
    }

    @Test
    void theSettingsInForceCanBeReadBack() {
        Map<String, String> settings = Policy.defaults().forDatabase().settings();
        assertThat(Policy.of(settings).settings()).isEqualTo(settings);
    }

    @ParameterizedTest
    @CsvSource({
        "max-atempts, 3, Did you mean max-attempts?",
        "maxAttempts, 3, Did you mean max-attempts?",
        "timeout, 3s, Did you mean attempt-timeout?",
        "reconnect.delay, 3s, Did you mean reconnect.max-delay?",
        "backoff, exponental, Did you mean exponential?",
        "reconnect.jitter, ful, Did you mean full?",
        "preset, clasic, Did you mean classic?",
        "backoff, '1s,,2s', a duration",
        "deadline, 30, such as 500ms",
        "deadline, 0s, above zero",
        "deadline, PT-1S, a duration",
        "deadline, 999999999999999999d, a duration",
        "max-attempts, 0, from 1",
        "max-attempts, 99999999999, from 1",
        "multiplier, 0.5, at least 1",
        "multiplier, NaN, at least 1",
        "multiplier, 1e999, at least 1",
        "retry-budget, 0.1, or unlimited",
        "open-at-failure-rate, 101%, to 100%",
        "max-waiting, -1, or unlimited",
        "max-waiting, , No value"
    })
    void aBadSettingIsNamedWithWhatWouldDo(String key, String value, String advice) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Policy.of(Collections.singletonMap(key, value)))
                .withMessageContainingAll(key, advice);
    }

    @Test
    void theBuilderRefusesWhatTextWould() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Policy.builder().initialDelay(ofMillis(-1)))
                .withMessageContaining("initial-delay");
        assertThatIllegalArgumentException().isThrownBy(() -> Policy.builder().backoff(List.of()));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Policy.builder().backoff(Collections.nCopies(101, ofSeconds(1))))
                .withMessageContaining("at most 100");
    }

    @ParameterizedTest
    @CsvSource({"500ms, PT0.5S", "1.5s, PT1.5S", "1m, PT1M", "2h, PT2H", "7d, P7D", "PT2M3S, PT123S", "' 2S ', PT2S"})
    void durationsReadInBothNotations(String text, Duration expected) {
        assertThat(Settings.duration("key", text)).isEqualTo(expected);
    }

    @Property(seed = "1")
    void aWrittenDurationReadsBackExactly(@ForAll @LongRange(max = 31_536_000_000_000_000L) long nanos) {
        Duration duration = Duration.ofNanos(nanos);
        assertThat(Settings.duration("key", Settings.text(duration))).isEqualTo(duration);
    }
}
