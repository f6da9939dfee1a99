package dev.rideout.cli.drill;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The sentences and table rows that the terminal and the page share. */
final class Wording {
    private Wording() {}

    static String setting(Report report) {
        return "Drill on " + report.database() + ", " + report.threads() + " threads a contender"
                + (report.workload() == Workload.KEYS ? ", with generated keys" : "");
    }

    static List<String> skipped(Report report) {
        return report.skipped().entrySet().stream()
                .map(skip -> "Skipped " + skip.getKey() + ": " + skip.getValue())
                .toList();
    }

    static List<String> verdict(Report report) {
        if (!report.problems().isEmpty()) {
            return report.problems().stream()
                    .map(problem -> "FAILED: " + problem + ".")
                    .toList();
        }
        int refusals =
                report.faults().stream().mapToInt(Report.FaultResult::refusals).sum();
        return List.of(
                refusals == 0
                        ? "PASSED: with Rideout no operation failed, and every write was applied exactly once."
                        : "PASSED: Rideout refused " + refusals
                                + " with 40001, where a generated key could not be kept. Every other write was applied exactly once.");
    }

    static List<String> header() {
        return row("", Contender::title);
    }

    static List<List<String>> totals(Report report) {
        return Arrays.stream(Count.values())
                .map(count -> row(count.title(), contender -> report.total(count, contender)))
                .toList();
    }

    static List<List<String>> rows(Report.FaultResult fault) {
        var rows = new ArrayList<List<String>>();
        for (Count count : Count.values()) {
            // The rare kinds of harm get a row of their own in the totals, or when they happen.
            boolean rare = count == Count.WRONG_DATA || count == Count.HUNG;
            if (!rare || fault.scores().values().stream().anyMatch(score -> count.in(score) > 0)) {
                rows.add(row(count.title(), contender -> count.in(fault.of(contender))));
            }
        }
        fault.of(Contender.RIDEOUT)
                .impact()
                .downtime()
                .ifPresentOrElse(
                        outage -> addDowntime(rows, fault, outage.length()),
                        () -> rows.add(row(
                                "strikes",
                                contender -> fault.of(contender).impact().strikes())));
        return rows;
    }

    static Optional<String> causes(Report.FaultResult fault) {
        Map<String, Integer> causes = fault.of(Contender.RIDEOUT).answers().causes();
        return causes.isEmpty()
                ? Optional.empty()
                : Optional.of(causes.entrySet().stream()
                        .map(cause -> cause.getValue() + " x " + cause.getKey())
                        .collect(Collectors.joining(", ", "Rideout's errors: ", "")));
    }

    private static void addDowntime(List<List<String>> rows, Report.FaultResult fault, Duration length) {
        Function<Contender, Disruption.Downtime> downtime =
                contender -> fault.of(contender).impact().downtime().orElseThrow();
        rows.add(row(
                "time to resume",
                downtime.andThen(
                        d -> d.resume().map(time -> time.toMillis() + " ms").orElse("never"))));
        if (fault.kind().isSilent()) {
            rows.add(row(
                    "slowest answer", contender -> fault.of(contender).answers().slowestNanos() / 1_000_000 + " ms"));
        }
        if (fault.kind() != FaultKind.BLACK_HOLE) {
            rows.add(row(
                    "connects in " + Math.round(length.toMillis() / 100.0) / 10.0 + " s down",
                    downtime.andThen(Disruption.Downtime::connectionAttempts)));
        }
    }

    private static List<String> row(String label, Function<Contender, ?> cell) {
        return Stream.concat(
                        Stream.of(label),
                        Arrays.stream(Contender.values()).map(cell).map(String::valueOf))
                .toList();
    }
}
