package dev.rideout.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExplainTest {
    private static Run explain(String options) {
        return Run.of(("explain " + options).split(" ")).exited(0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            classic    | [1000,2000,4000,8000,16000]                        | 31000
            classic-ha | [500,1000,2000,2000,2000,2000,2000,2000,2000,2000] | 17500
            economy    | [2000,4000,8000,16000,30000,30000]                 | 90000
            """)
    void presetsListTheirWaitsUntilTheCircuitOpens(String preset, String waits, String opens) throws IOException {
        JsonNode json = explain("--json --set preset=" + preset).json();

        assertThat(json.at("/reconnect/waits_ms")).hasToString(waits);
        assertThat(json.at("/reconnect/opens_after_ms")).hasToString(opens);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --set jitter=none                               | [50,100]
            --set max-attempts=1                            | []
            --set max-attempts=6 --set backoff=fibonacci    | [50,100,150,250,400]
            --set max-attempts=5 --set backoff=1s,3s,5s     | [1000,3000,5000,5000]
            --set initial-delay=1ms --set multiplier=1.5    | [1,1.5]
            --set max-attempts=9 --set rideout.max-attempts=2 | [50]
            """)
    void retryWaitsFollowTheSettings(String options, String waits) throws IOException {
        assertThat(explain("--json " + options).json().at("/retry/waits_ms")).hasToString(waits);
    }

    @Test
    void theDriversOwnKeysAreShownWhenSet() {
        assertThat(Run.of("explain", "--set", "rideout.replay-limit=1MB")
                        .exited(0)
                        .out())
                .containsPattern("replay-limit +1MB +\\(set\\)");
    }

    @Test
    void aDatabaseIsTheDefaultAndOpensLaterThanOtherDependencies() throws IOException {
        assertThat(explain("--json").json().at("/reconnect/opens_after_ms")).hasToString("30275");
        assertThat(explain("--json --for other").json().at("/reconnect/opens_after_ms"))
                .hasToString("775");
    }

    @Test
    void theTableShowsSettingsAndFoldsEqualWaits() {
        assertThat(explain("--set preset=classic-ha").out())
                .containsPattern("deadline +25s +\\(set\\)")
                .containsPattern("3-10 +2s +17.5s")
                .contains("The circuit opens after 17.5s");
    }

    @Test
    void theTableSaysWhenTheDeadlineCutsTheAttemptsShort() {
        assertThat(explain("--set backoff=1s --set max-attempts=10 --set deadline=3500ms")
                        .out())
                .contains("room for 4 of the 10 attempts");
    }

    @Test
    void hugeCountsGiveBoundedOutput() throws IOException {
        String huge = "--set max-attempts=2147483647 --set multiplier=1.0001 --set open-after-failures=2147483647"
                + " --set reconnect.backoff=365d";
        JsonNode json = explain("--json " + huge).json();

        assertThat(json.at("/retry/waits_ms")).hasSize(10_000);
        assertThat(json.at("/retry/truncated").asBoolean()).isTrue();
        assertThat(json.at("/reconnect/truncated").asBoolean()).isTrue();
        assertThat(json.at("/reconnect/opens_after_ms")).hasToString("67723044291792000000");
        assertThat(explain(huge).out().lines()).hasSizeLessThan(70);
        assertThat(explain("--mermaid " + huge).out()).hasSizeLessThan(3000);
    }

    @Test
    void theDiagramIsDrawnFromTheSettingsInForce() {
        assertThat(explain("--mermaid").out())
                .startsWith("flowchart TD")
                .contains("Wait 50ms, 100ms", "down for 30.275s")
                .doesNotContain("Bulkhead");
        assertThat(explain("--mermaid --set preset=classic --set max-concurrent=7 --set max-attempts=1")
                        .out())
                .contains("1s, 2s, 4s, 8s, 16s", "down for 31s", "Bulkhead: 7 at once")
                .doesNotContain("backoff");
        assertThat(explain("--mermaid --for other").out())
                .contains("Trial call")
                .doesNotContain("SQLState");
    }

    @ParameterizedTest
    @ValueSource(strings = {"--for database", "--for other", "--set max-attempts=1", "--set max-concurrent=1"})
    void everyArrowOfTheDiagramJoinsTwoLabelledSteps(String options) {
        String diagram = explain("--mermaid " + options).out();

        assertThat(Pattern.compile("(\\w+) -->(?:\\|\"[^\"]+\"\\|)? (\\w+)")
                        .matcher(diagram)
                        .results())
                .isNotEmpty()
                .allSatisfy(arrow -> assertThat(diagram)
                        .containsPattern(" " + arrow.group(1) + "[(\\[{]+\"")
                        .containsPattern(" " + arrow.group(2) + "[(\\[{]+\""));
    }
}
