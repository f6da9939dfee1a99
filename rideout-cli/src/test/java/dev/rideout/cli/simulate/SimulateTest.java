package dev.rideout.cli.simulate;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import dev.rideout.simulator.page.Browser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SimulateTest {
    @TempDir
    Path folder;

    private static Run simulate(String arguments) {
        return Run.of(("simulate " + arguments).strip().split(" ", -1));
    }

    private String file(String text) throws IOException {
        return Files.writeString(folder.resolve("scenario.yaml"), text).toString();
    }

    @Test
    void withNoFlagsItPrintsTheTableOfTheManual() throws IOException {
        assertThat(manual())
                .contains("$ ./rideout simulate\n" + simulate("").exited(0).out());
    }

    @Test
    void theManualsFileGivesTheManualsTable() throws IOException {
        String manual = manual();
        int start = manual.indexOf("```yaml\n") + "```yaml\n".length();
        Run run = Run.of("simulate", file(manual.substring(start, manual.indexOf("```", start))));

        assertThat(manual).contains(table(run));
    }

    @Test
    void contentionGivesTheManualsTable() throws IOException {
        assertThat(manual()).contains(table(simulate("--scenario contention")));
    }

    @Test
    void theSameSeedGivesTheSameBytes() throws IOException {
        String[] pages = new String[3];
        String[] results = new String[3];
        for (int i = 0; i < 3; i++) {
            Path page = folder.resolve(i + ".html");
            results[i] = Run.of("simulate", "--clients=5", "--json", "--seed=" + i / 2, "--html=" + page)
                    .exited(0)
                    .out();
            pages[i] = Files.readString(page);
        }

        assertThat(results[0]).isEqualTo(results[1]).isNotEqualTo(results[2]);
        assertThat(pages[0].equals(pages[1])).isTrue();
    }

    @Test
    void flagsOverrideTheFileAndSetAddsAPolicy() throws IOException {
        String file = file("""
                clients: 500
                outage: 40s
                compare: [defaults]
                policies:
                  patient: {deadline: 2m, open-after: 1m}
                """);
        JsonNode json = Run.of("simulate", file, "--clients=5", "--set=preset=classic", "--json")
                .exited(0)
                .json();

        assertThat(json.at("/settings/clients").asText()).isEqualTo("5");
        assertThat(json.get("policies").findValuesAsText("name")).containsExactly("defaults", "patient", "yours");
        assertThat(json.at("/policies/0/errors_by_cause/circuit_open").asInt()).isPositive();
        assertThat(json.at("/policies/1/errors")).hasToString("0");
        assertThat(json.at("/policies/1/settings/deadline").asText()).isEqualTo("120s");
        assertThat(json.at("/policies/2/resume_ms").asInt()).isBetween(7000, 7500);
    }

    @Test
    void aFleetThatNeverRecoversHasNullInJson() throws IOException {
        JsonNode json = simulate("--clients 5 --for http --timeout 1s --compare naive-retry --json")
                .exited(0)
                .json();

        assertThat(json.at("/policies/0/recovery_ms").isNull()).isTrue();
    }

    @Test
    void thePagesDrawTheirChartsOfflineInLightAndDark() throws IOException {
        Path outage = folder.resolve("outage.html");
        Path contention = folder.resolve("contention.html");
        Run.of("simulate", "--clients=20", "--html=" + outage).exited(0);
        Run.of("simulate", "--scenario=contention", "--runs=3", "--html=" + contention)
                .exited(0);

        try (Browser browser = Browser.start()) {
            for (Browser.Scheme scheme : Browser.Scheme.values()) {
                browser.open(outage, scheme);
                assertThat(browser.plotsDrawn()).isEqualTo(8);
                assertThat(browser.text()).contains("classic-ha", "server away", "Amplification", "clients: 20");
                assertThat(browser.consoleErrors()).isEmpty();
                assertThat(browser.requests()).isEmpty();
                browser.screenshot(
                        Path.of("target/screenshots/simulate-" + scheme.name().toLowerCase(Locale.ROOT) + ".png"));
            }
            browser.open(contention);
            assertThat(browser.plotsDrawn()).isEqualTo(2);
            assertThat(browser.consoleErrors()).isEmpty();
            browser.screenshot(Path.of("target/screenshots/contention.png"));
        }
    }

    @Test
    void theLongestRunFitsOnAPage() throws IOException {
        Path page = folder.resolve("long.html");
        Run.of("simulate", "--clients=1", "--rate=0.1", "--duration=2h", "--html=" + page)
                .exited(0);

        assertThat(Files.readString(page).contains("the highest of 4 seconds")).isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            --clients 0                         | Bad value '0' for clients
            --clients 100000 --rate 1000        | the limit is 50,000,000
            --runs 5                            | runs is only for the scenario contention
            --scenario contention --outage 5s   | outage is only for the scenario outage
            --scenario storm                    | outage or contention
            --compare default                   | one of no-retry, naive-retry, defaults
            --compare classic,classic           | Two policies are named classic
            --set dedline=1s                    | Did you mean deadline?
            --html no-such-folder/page.html     | its folder does not exist
            --html .                            | is a folder
            no-such.yaml                        | No such file
            """)
    void refusesBadFlagsInOneLine(String arguments, String complaint) {
        assertThat(simulate(arguments).refusal()).contains(complaint);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            warmup: 5s                            | :2: warmup: Unknown key. Did you mean warm-up?
            clients: 1,000                        | :2: clients: Expected a whole number
            outage: 20                            | :2: outage: Expected a duration
            compare: [clasic]                     | :2: compare: Expected one of no-retry
            compare: []                           | 1 to 12 policies, but this one has 0
            policies: {mine: {dedline: 1s}}       | :2: policies.mine.dedline: Unknown key. Did you mean deadline?
            policies: {mine: {max-attempts: no}}  | :2: policies.mine.max-attempts: Expected a whole number
            policies: {defaults: {deadline: 1s}}  | Two policies are named defaults
            """)
    void refusesABadFileWithItsLine(String line, String complaint) throws IOException {
        assertThat(Run.of("simulate", file("seed: 1\n" + line + "\n")).refusal())
                .contains(complaint);
    }

    @Test
    void neverWritesThePageOverItsScenario() throws IOException {
        String file = file("clients: 5\n");

        assertThat(Run.of("simulate", file, "--html", file).refusal()).contains("would overwrite");
        assertThat(Path.of(file)).hasContent("clients: 5");
    }

    private static String manual() throws IOException {
        return Files.readString(Path.of("../docs/simulate.md"));
    }

    private static String table(Run run) {
        return run.exited(0).out().split("\n\n", -1)[1];
    }
}
