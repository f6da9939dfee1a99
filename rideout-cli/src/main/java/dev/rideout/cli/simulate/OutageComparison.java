package dev.rideout.cli.simulate;

import static dev.rideout.cli.simulate.Comparison.format;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.simulator.Outcome;
import dev.rideout.simulator.Scenario;
import dev.rideout.simulator.page.Page;
import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How each policy took a fleet through an outage. */
record OutageComparison(Scenario scenario, List<Outcome> outcomes) implements Comparison {
    @Override
    public List<String> story() {
        Map<String, String> settings = scenario.settings();
        List<String> lines = new ArrayList<>();
        lines.add(format(
                "%s client%s at %s calls a second each; %s that can answer %s a second.",
                settings.get("clients"),
                "1".equals(settings.get("clients")) ? "" : "s",
                settings.get("rate"),
                scenario.isDatabase() ? "a database" : "an HTTP service",
                settings.get("capacity")));
        lines.add(format(
                "It goes away at %s for %s, then warms up for %s. The run lasts %s, with seed %s.",
                settings.get("outage-at"),
                settings.get("outage"),
                settings.get("warm-up"),
                settings.get("duration"),
                settings.get("seed")));
        if (scenario.demand() >= Double.parseDouble(settings.getOrDefault("capacity", "0"))) {
            lines.add("The clients want all of the server's capacity or more, even with no outage.");
        }
        return lines;
    }

    @Override
    public List<String> header() {
        return List.of("policy", "recovery", "errors", "of calls", "peak load", "amplification", "slowest call");
    }

    @Override
    public List<List<String>> rows() {
        return outcomes.stream()
                .map(outcome -> List.of(
                        outcome.candidate().name(),
                        seconds(outcome.recovery()),
                        format("%,d", outcome.errors()),
                        share(outcome.errors(), outcome.calls()),
                        format("%,d/s", outcome.peakLoad()),
                        format("%.2fx", outcome.amplification()),
                        seconds(outcome.slowest())))
                .toList();
    }

    @Override
    public List<String> legend() {
        return List.of(
                "Recovery: from the server's return until no more calls fail or run " + Settings.text(Outcome.SLOW)
                        + " late; never means not within the run.",
                "Peak load: the most requests in one second after the return.",
                "Amplification: attempts and probes for each call, from the start of the outage to recovery.");
    }

    @Override
    public ObjectNode json() {
        ObjectNode json = Comparison.json("outage", scenario.settings());
        for (Outcome outcome : outcomes) {
            ObjectNode entry = Comparison.entry(json, outcome.candidate())
                    .put("recovery_ms", millis(outcome.recovery()))
                    .put("resume_ms", millis(outcome.resume()))
                    .put("calls", outcome.calls())
                    .put("errors", outcome.errors());
            outcome.errorsByCause().forEach(entry.putObject("errors_by_cause")::put);
            entry.put("probes", outcome.probes())
                    .put("peak_load", outcome.peakLoad())
                    .put("amplification", Math.round(1000 * outcome.amplification()) / 1000.0)
                    .put("slowest_ms", outcome.slowest().toMillis());
        }
        return json;
    }

    @Override
    public Page page() {
        return OutagePage.of(this);
    }

    private static String share(long errors, long calls) {
        double percent = 100.0 * errors / Math.max(1, calls);
        return errors > 0 && percent < 0.1 ? "<0.1%" : format("%.1f%%", percent);
    }

    private static String seconds(@Nullable Duration time) {
        if (time == null) {
            return "never";
        }
        return time.toMillis() < 1000 ? time.toMillis() + "ms" : format("%.1fs", time.toMillis() / 1000.0);
    }

    private static @Nullable Long millis(@Nullable Duration time) {
        return time == null ? null : time.toMillis();
    }
}
