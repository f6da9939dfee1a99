package dev.rideout.simulator.report;

import static dev.rideout.simulator.report.Reports.json;
import static dev.rideout.simulator.report.Reports.text;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AdviceTest {
    @TempDir
    Path folder;

    private static String[] pasted(JsonNode outage, String... present) {
        String url = outage.at("/recommendation/url").asText();
        assertThat(url).startsWith("rideout.");
        return Stream.concat(
                        Stream.of(present),
                        Stream.of(url.replace("rideout.", "").split("&", -1)))
                .toArray(String[]::new);
    }

    @Test
    void pastingTheAdviceShortensTheSameOutage() throws IOException {
        Path before = folder.resolve("before");
        Service.database(before, "shop", "preset=classic").outage(4000);
        JsonNode slow = json(before).at("/outages/0");
        assertThat(slow.get("what_if").findValuesAsText("name"))
                .startsWith("present settings", "defaults", "preset classic", "preset classic-ha", "preset economy");
        assertThat(slow.at("/what_if/0/delay_ms/mean").asLong()).isBetween(1990L, 2020L);

        assertThat(slow.at("/recommendation/url").asText())
                .as("as patient as classic")
                .contains("open-after=31s")
                .doesNotContain("deadline");

        Path after = folder.resolve("after");
        Service.database(after, "shop", pasted(slow, "preset=classic")).outage(4000);
        JsonNode quick = json(after).at("/outages/0");
        assertThat(quick.at("/recovery/resumed_after_ms").asLong()).isBetween(4000L, 4500L);
        assertThat(quick.at("/recommendation/settings")).isEmpty();
        assertThat(quick.at("/recommendation/text").asText()).startsWith("Keep the present settings.");
    }

    @Test
    void anOutageThatOpenedTheCircuitGetsSettingsThatRideItOut() throws IOException {
        Path before = folder.resolve("before");
        Service.database(before, "shop").outage(45_000);
        JsonNode failed = json(before).at("/outages/0");
        assertThat(failed.at("/counts/rejected").asInt()).isPositive();
        assertThat(failed.at("/recommendation/url").asText()).isEqualTo("rideout.deadline=60s&rideout.open-after=60s");

        Path after = folder.resolve("after");
        Service.database(after, "shop", pasted(failed)).outage(45_000);
        assertThat(json(after).at("/outages/0/counts/rejected").asInt()).isZero();
    }

    @Test
    void aSlowScheduleThatWasLuckyIsNotRecommended() {
        var setup = new Setup(
                "jdbc",
                true,
                Map.of("reconnect.backoff", "1900ms", "reconnect.max-delay", "1900ms", "reconnect.jitter", "none"));
        // Economy's second probe, at 6 s, comes just after this return.
        var comparison = Comparison.of(setup, new Recovery.Range(5_980_000, 5_990_000));

        assertThat(comparison.options().get(4).resumed()).isLessThan(50_000);
        assertThat(comparison.better())
                .extracting(Comparison.Option::name)
                .asString()
                .startsWith("defaults");
    }

    @Test
    void withoutAProbeHalfOpenAfterIsCompared() throws IOException {
        Path journal = folder.resolve("app");
        Service.withoutProbe(journal, "payments", "half-open-after=20s").outage(1000);

        JsonNode outage = json(journal).at("/outages/0");
        assertThat(outage.get("what_if").findValuesAsText("name")).noneMatch(name -> name.startsWith("preset"));
        assertThat(outage.at("/recommendation/settings").fieldNames())
                .toIterable()
                .containsExactly("half-open-after");
        assertThat(outage.get("recommendation").has("url")).isFalse();
    }

    @Test
    void settingsOfALaterReleaseCostAtMostTheComparison() throws IOException {
        Path journal = folder.resolve("app");
        Service.database(journal, "shop").outage(1000);
        String lines = Files.readString(journal);

        Files.writeString(journal, lines.replace("\"preset\":", "\"novelty\":{\"a\":[1]},\"preset\":"));
        assertThat(text(journal)).contains("Keep the present settings");
        Files.writeString(journal, lines.replace("\"equal\"", "\"quantum\""));
        assertThat(text(journal)).contains("Server away", "There is no comparison", "quantum");
    }
}
