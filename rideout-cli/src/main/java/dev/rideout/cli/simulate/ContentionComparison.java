package dev.rideout.cli.simulate;

import static dev.rideout.cli.simulate.Comparison.format;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.simulator.Contention;
import dev.rideout.simulator.Contention.Result;
import dev.rideout.simulator.page.Chart;
import dev.rideout.simulator.page.Page;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** How each backoff fared among clients that all want one row. */
record ContentionComparison(Contention contention, List<Result> results) implements Comparison {
    @Override
    public List<String> story() {
        Map<String, String> settings = contention.settings();
        return List.of(
                "Each client reads one row, then writes it if it is unchanged, and otherwise backs off and starts again.",
                format(
                        "Clients: %s. A hop takes 10ms, give or take 2ms. Runs averaged: %s, with seed %s.",
                        settings.get("clients"), settings.get("runs"), settings.get("seed")));
    }

    @Override
    public List<String> header() {
        return List.of("policy", "calls", "time");
    }

    @Override
    public List<List<String>> rows() {
        return results.stream()
                .map(result -> List.of(
                        result.candidate().name(), format("%,.0f", result.calls()), format("%.2fs", seconds(result))))
                .toList();
    }

    @Override
    public List<String> legend() {
        return List.of("Calls: the writes that all clients attempted. Time: until the last client had written.");
    }

    @Override
    public ObjectNode json() {
        ObjectNode json = Comparison.json("contention", contention.settings());
        for (Result result : results) {
            Comparison.entry(json, result.candidate())
                    .put("calls", Math.round(10 * result.calls()) / 10.0)
                    .put("time_ms", result.time().toMillis());
        }
        return json;
    }

    @Override
    public Page page() {
        Page page = Page.titled("Simulated contention")
                .paragraph(String.join(" ", story()))
                .table(header(), rows())
                .note(String.join(" ", legend()))
                .chart(bars("Calls", "writes attempted", Result::calls))
                .chart(bars("Time", "seconds", ContentionComparison::seconds));
        return Comparison.withSources(
                page,
                "contention",
                contention.settings(),
                results.stream().map(Result::candidate).toList());
    }

    private Chart bars(String title, String unit, ToDoubleFunction<Result> figure) {
        Map<String, Double> byName = new LinkedHashMap<>();
        results.forEach(result -> byName.put(result.candidate().name(), figure.applyAsDouble(result)));
        return Chart.bars(title, unit, byName);
    }

    private static double seconds(Result result) {
        return result.time().toMillis() / 1000.0;
    }
}
