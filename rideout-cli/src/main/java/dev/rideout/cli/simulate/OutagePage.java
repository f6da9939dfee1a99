package dev.rideout.cli.simulate;

import dev.rideout.simulator.Outcome;
import dev.rideout.simulator.Outcome.Second;
import dev.rideout.simulator.Scenario;
import dev.rideout.simulator.page.Chart;
import dev.rideout.simulator.page.Page;
import dev.rideout.simulator.page.Point;
import dev.rideout.simulator.page.Span;
import dev.rideout.simulator.page.Tone;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The charts of an outage. */
final class OutagePage {
    /** Past this many seconds, a point stands for the highest of several. */
    private static final int MOST_POINTS = 1800;

    private final Scenario scenario;
    private final List<Outcome> outcomes;
    private final int length;
    private final int stride;

    private OutagePage(OutageComparison comparison) {
        scenario = comparison.scenario();
        outcomes = comparison.outcomes();
        length = outcomes.get(0).seconds().size();
        stride = (length + MOST_POINTS - 1) / MOST_POINTS;
    }

    static Page of(OutageComparison comparison) {
        var charts = new OutagePage(comparison);
        Page page = Page.titled("A simulated outage")
                .paragraph(String.join(" ", comparison.story()))
                .table(comparison.header(), comparison.rows())
                .note(String.join(" ", comparison.legend()));
        charts.addTimeline(page);
        charts.addBars(page);
        return Comparison.withSources(
                page,
                "outage",
                comparison.scenario().settings(),
                comparison.outcomes().stream().map(Outcome::candidate).toList());
    }

    private void addTimeline(Page page) {
        page.heading("Second by second");
        if (stride > 1) {
            page.paragraph("Each point is the highest of " + stride + " seconds.");
        }
        List<Point> capacity = starts().mapToObj(s -> new Point(s, scenario.capacityAt(Duration.ofSeconds(s))))
                .toList();
        page.timeline(List.of(
                panel("Load on the server", "requests a second", Second::requests)
                        .line("server's capacity", capacity, Tone.NEUTRAL),
                panel("Calls that succeed", "calls a second", Second::succeeded),
                panel("Calls that fail", "calls a second", Second::failed),
                panel("Calls under way, waiting or running", "calls", Second::underWay)));
    }

    private void addBars(Page page) {
        page.heading("Side by side")
                .chart(bars("Recovery", "seconds", o -> o.recovery() == null ? Double.NaN : seconds(o.recovery())))
                .chart(bars("Errors", "calls", o -> (double) o.errors()))
                .chart(bars("Peak load", "requests a second", o -> (double) o.peakLoad()))
                .chart(bars("Amplification", "requests for each call", Outcome::amplification));
        List<List<String>> causes = new ArrayList<>();
        for (Outcome outcome : outcomes) {
            if (outcome.errors() > 0) {
                causes.add(List.of(outcome.candidate().name(), causes(outcome)));
            }
        }
        if (!causes.isEmpty()) {
            page.heading("Errors by cause").table(List.of("policy", "errors"), causes);
        }
    }

    private Chart panel(String title, String unit, ToIntFunction<Second> figure) {
        Chart chart = Chart.titled(title)
                .x("seconds")
                .y(unit)
                .shade(new Span(seconds(scenario.outageAt()), seconds(scenario.returnsAt()), "server away", Tone.BAD));
        for (Outcome outcome : outcomes) {
            chart.steps(
                    outcome.candidate().name(),
                    starts().mapToObj(s -> new Point(s, highest(outcome, s, figure)))
                            .toList());
        }
        return chart;
    }

    private IntStream starts() {
        return IntStream.iterate(0, second -> second < length, second -> second + stride);
    }

    private int highest(Outcome outcome, int from, ToIntFunction<Second> figure) {
        return outcome.seconds().subList(from, Math.min(length, from + stride)).stream()
                .mapToInt(figure)
                .max()
                .orElseThrow();
    }

    private Chart bars(String title, String unit, ToDoubleFunction<Outcome> figure) {
        Map<String, Double> byName = new LinkedHashMap<>();
        outcomes.forEach(outcome -> byName.put(outcome.candidate().name(), figure.applyAsDouble(outcome)));
        return Chart.bars(title, unit, byName);
    }

    private static String causes(Outcome outcome) {
        return outcome.errorsByCause().entrySet().stream()
                .map(cause -> Comparison.format("%s: %,d", cause.getKey().replace('_', ' '), cause.getValue()))
                .collect(Collectors.joining("; "));
    }

    private static double seconds(Duration time) {
        return time.toMillis() / 1000.0;
    }
}
