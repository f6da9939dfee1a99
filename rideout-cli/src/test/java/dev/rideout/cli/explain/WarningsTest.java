package dev.rideout.cli.explain;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WarningsTest {
    /** Runs {@code explain} with settings that spaces separate. */
    static Run explain(String kind, String settings, String... more) {
        var arguments = new ArrayList<>(List.of("explain", "--for", kind));
        for (String setting : settings.split(" +", -1)) {
            arguments.addAll(List.of("--set", setting));
        }
        arguments.addAll(List.of(more));
        return Run.of(arguments.toArray(String[]::new)).exited(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"database", "http", "other"})
    void theDefaultsAndPresetsGiveNone(String kind) {
        for (String preset : List.of("none", "classic", "classic-ha", "economy")) {
            assertThat(codes(kind, "preset=" + preset)).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            other    | attempts-beyond-deadline | backoff=1s deadline=2s                          | deadline=2001ms
            http     | timeouts-beyond-deadline | deadline=15s attempt-timeout=10s                | attempt-timeout=5s
            other    | timeout-beyond-deadline  | attempt-timeout=31s                             | deadline=2m
            database | timeout-beyond-deadline  | attempt-timeout=31s                             | attempt-timeout=3s
            http     | slow-call-beyond-timeout | slow-call=9500ms attempt-timeout=9500ms         | slow-call=9s
            other    | cap-below-delay          | initial-delay=2s max-delay=1s                   | max-delay=2s
            database | cap-below-delay          | reconnect.backoff=1s,3s reconnect.max-delay=2s  | reconnect.max-delay=3s
            database | zero-budget              | retry-budget=0%                                 | max-attempts=1
            other    | probe-beyond-deadline    | reconnect.initial-delay=30s                     | deadline=31s
            database | opens-after-deadline     | deadline=5s                                     | max-waiting=20
            database | opens-after-deadline     | preset=economy deadline=30s                     | open-after-failures=4
            database | opens-before-deadline    | deadline=2m                                     | open-after=2m
            other    | opens-before-attempts    | max-attempts=6                                  | open-after-failures=6
            http     | waiting-without-bulkhead | max-waiting=5                                   | max-concurrent=5
            database | nobody-may-wait          | max-waiting=0                                   | max-waiting=1
            database | no-effect                | slow-call=1s                                    | slow-call=none
            database | no-effect                | max-replica-lag=1s                              | replicas=db2
            other    | no-effect                | backoff=fixed multiplier=3                      | backoff=exponential
            other    | no-effect                | max-attempts=1 initial-delay=1s                 | max-attempts=2
            """)
    void eachConflictGivesOneWarningUntilItIsMended(String kind, String code, String settings, String mend) {
        assertThat(codes(kind, settings)).containsExactly(code);
        assertThat(codes(kind, settings + " " + mend)).isEmpty();
    }

    @Test
    void aWarningIsInEveryFormat() throws IOException {
        String settings = "retry-budget=0%";
        JsonNode warning = explain("other", settings, "--json").json().at("/warnings/0");
        String message = warning.get("message").asText();

        assertThat(warning.get("code").asText()).isEqualTo("zero-budget");
        assertThat(warning.get("keys")).hasToString("[\"retry-budget\",\"max-attempts\"]");
        assertThat(explain("other", settings).out()).contains("Warning: " + message);
        assertThat(explain("other", settings, "--runbook").out()).contains("- " + message);
        assertThat(explain("other", settings, "--mermaid").err()).contains(message);
    }

    private static List<String> codes(String kind, String settings) {
        var source = new Source(Subject.named(kind));
        for (String setting : settings.split(" +", -1)) {
            String[] halves = setting.split("=", 2);
            source.put(halves[0], halves[1], Source.FLAG);
        }
        return Warnings.of(Explanation.of(source)).stream()
                .map(Warnings.Warning::code)
                .toList();
    }

    @Test
    void replicasOfH2AreWarnedOf() {
        assertThat(explain("database", "replicas=b", "--url", "jdbc:rideout:h2:tcp://a/shop")
                        .out())
                .contains("Warning: H2 has no replicas");
    }
}
