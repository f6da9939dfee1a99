package dev.rideout.cli.storm;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.cli.command.Table;
import dev.rideout.simulator.page.Chart;
import dev.rideout.simulator.page.Page;
import dev.rideout.simulator.page.Point;
import dev.rideout.simulator.page.Span;
import dev.rideout.simulator.page.Tone;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A finished run, and the verdict on it.
 *
 * @param lateShare the share of calls and answers that the machine was late for
 */
record Report(Plan plan, Map<Contender, Score> scores, double lateShare) {
    private static final double MOST_AMPLIFICATION = 1.2;
    private static final int MOST_SECONDS_AFTER_A_STALL = 15;
    private static final double MOST_LATE = 0.01;

    Score of(Contender contender) {
        return Objects.requireNonNull(scores.get(contender));
    }

    boolean keptUp() {
        return lateShare <= MOST_LATE;
    }

    List<String> problems() {
        var problems = new ArrayList<String>();
        if (!keptUp()) {
            problems.add("The load generator fell behind: " + percent(lateShare) + " of calls and answers were over "
                    + Lag.LATE.toMillis() + " ms late, so these figures don't count. Run it on a quieter machine.");
        }
        Score rideout = of(Contender.RIDEOUT);
        if (rideout.amplification() > MOST_AMPLIFICATION) {
            problems.add("Rideout sent more than " + MOST_AMPLIFICATION + " times the calls offered.");
        }
        OptionalInt recovery = secondsTo95(rideout);
        if (recovery.isEmpty()) {
            problems.add("Rideout's goodput did not get to 95% and stay there.");
        } else if (plan.trouble() instanceof Plan.Stall && recovery.getAsInt() > MOST_SECONDS_AFTER_A_STALL) {
            problems.add("Rideout's goodput took more than " + MOST_SECONDS_AFTER_A_STALL + " s to get back to 95%.");
        }
        if (rideout.crashes() > 1) {
            problems.add("Rideout's clients crashed the service again after its first crash.");
        }
        if (of(Contender.NO_RETRY).goodput() >= 0.95) {
            problems.add("The service was never in trouble, so the run shows nothing.");
        }
        return problems;
    }

    void print(PrintWriter out) {
        out.println(plan.description());
        out.println();
        Table table = Table.ofFigures().row(header());
        rows().forEach(table::row);
        table.print(out);
        out.println();
        verdict().forEach(out::println);
    }

    Page page() {
        Page page = Page.titled(problems().isEmpty() ? "The storm drill passed" : "The storm drill failed");
        page.paragraph(plan.description());
        verdict().forEach(page::paragraph);
        Chart goodput = Chart.titled("Goodput").y("% of the calls offered");
        Chart load = Chart.titled("Load on the service").y("requests a second").x("seconds");
        for (Contender contender : Contender.values()) {
            Score score = of(contender);
            goodput.line(contender.title, bySecond(second -> 100 * score.goodputIn(second)));
            load.line(contender.title, bySecond(score.received()::get));
        }
        load.line("capacity when healthy", bySecond(second -> plan.capacity()), Tone.NEUTRAL);
        if (plan.trouble() instanceof Plan.Stall stall) {
            Span stalled = new Span(stall.from(), Math.min(stall.until(), plan.seconds()), "stalled", Tone.WAIT);
            goodput.shade(stalled);
            load.shade(stalled);
        }
        return page.table(header(), rows())
                .timeline(List.of(goodput, load))
                .note("Goodput counts the calls that succeeded within " + Plan.USEFUL.toSeconds()
                        + " s, in the second in which they were offered. Each contender has a service of its own.");
    }

    private List<Point> bySecond(IntToDoubleFunction value) {
        return IntStream.range(0, plan.seconds())
                .mapToObj(second -> new Point(second + 0.5, value.applyAsDouble(second)))
                .toList();
    }

    private List<String> verdict() {
        return problems().isEmpty()
                ? List.of("PASSED: Rideout met its targets.")
                : problems().stream().map(problem -> "FAILED: " + problem).toList();
    }

    private static List<String> header() {
        return row("", contender -> contender.title);
    }

    private List<List<String>> rows() {
        return List.of(
                row("calls offered", contender -> "" + of(contender).totalOffered()),
                row("requests sent", contender -> "" + of(contender).sent()),
                row(
                        "amplification",
                        contender ->
                                String.format(Locale.ROOT, "%.2f", of(contender).amplification())),
                row("goodput", contender -> percent(of(contender).goodput())),
                row(
                        "time to 95%",
                        contender -> {
                            OptionalInt seconds = secondsTo95(of(contender));
                            return seconds.isEmpty() ? "not reached" : seconds.getAsInt() + " s";
                        }),
                row("crashes", contender -> "" + of(contender).crashes()));
    }

    /** The field names are a contract, so they are spelled out here and not derived. */
    ObjectNode json() {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.put("scenario", "storm");
        json.put("case", plan.name());
        json.put("description", plan.description());
        json.put("passed", problems().isEmpty());
        problems().forEach(json.putArray("problems")::add);
        json.put("kept_up", keptUp());
        json.put("late_share", lateShare);
        ObjectNode totals = json.putObject("totals");
        scores.forEach((contender, score) -> {
            ObjectNode total = totals.putObject(contender.key());
            total.put("offered", score.totalOffered());
            total.put("sent", score.sent());
            total.put("amplification", score.amplification());
            total.put("goodput", score.goodput());
            total.putNull("seconds_to_95");
            secondsTo95(score).ifPresent(seconds -> total.put("seconds_to_95", seconds));
            total.put("crashes", score.crashes());
            score.offered().forEach(total.putArray("offered_by_second")::add);
            score.good().forEach(total.putArray("good_by_second")::add);
        });
        return json;
    }

    private OptionalInt secondsTo95(Score score) {
        return score.secondsTo95(plan.recoveryBegins());
    }

    private static List<String> row(String label, Function<Contender, String> cell) {
        return Stream.concat(Stream.of(label), Stream.of(Contender.values()).map(cell))
                .toList();
    }

    private static String percent(double share) {
        return String.format(Locale.ROOT, "%.1f%%", 100 * share);
    }
}
