package dev.rideout.cli.drill;

import dev.rideout.cli.command.Table;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A report for people: a table for each fault, the totals, and the verdict. */
final class TextReport {
    private TextReport() {}

    static void print(Report report, PrintWriter out) {
        out.println("Drill on " + report.database() + ", " + report.threads() + " threads a contender"
                + (report.workload() == Workload.KEYS ? ", with generated keys" : ""));
        for (Report.FaultResult fault : report.faults()) {
            out.println();
            print(fault, out);
        }
        if (report.faults().size() > 1) {
            out.println();
            out.println("all faults");
            Table totals = headed();
            for (Count count : Count.values()) {
                row(totals, count.title(), contender -> report.total(count, contender));
            }
            totals.print(out);
        }
        out.println();
        report.skipped().forEach((kind, reason) -> out.println("Skipped " + kind + ": " + reason));
        report.problems().forEach(problem -> out.println("FAILED: " + problem + "."));
        if (report.problems().isEmpty()) {
            int refusals = report.faults().stream()
                    .mapToInt(Report.FaultResult::refusals)
                    .sum();
            out.println(
                    refusals == 0
                            ? "PASSED: with Rideout no operation failed, and every write was applied exactly once."
                            : "PASSED: Rideout refused " + refusals
                                    + " with 40001, where a generated key could not be kept. Every other write was applied exactly once.");
        }
    }

    private static void print(Report.FaultResult fault, PrintWriter out) {
        out.println(fault.kind() + ": " + fault.description());
        Table table = headed();
        for (Count count : Count.values()) {
            // The rare kinds of harm get a row of their own in the totals, or when they happen.
            boolean rare = count == Count.WRONG_DATA || count == Count.HUNG;
            if (!rare || fault.scores().values().stream().anyMatch(score -> count.in(score) > 0)) {
                row(table, count.title(), contender -> count.in(fault.of(contender)));
            }
        }
        fault.of(Contender.RIDEOUT)
                .impact()
                .downtime()
                .ifPresentOrElse(
                        outage -> downtimeRows(table, fault, outage.length()),
                        () -> row(
                                table,
                                "strikes",
                                contender -> fault.of(contender).impact().strikes()));
        table.print(out);
        Map<String, Integer> causes = fault.of(Contender.RIDEOUT).answers().causes();
        if (!causes.isEmpty()) {
            out.println(causes.entrySet().stream()
                    .map(cause -> cause.getValue() + " x " + cause.getKey())
                    .collect(Collectors.joining(", ", "  Rideout's errors: ", "")));
        }
    }

    private static void downtimeRows(Table table, Report.FaultResult fault, Duration length) {
        Function<Contender, Disruption.Downtime> downtime =
                contender -> fault.of(contender).impact().downtime().orElseThrow();
        row(
                table,
                "time to resume",
                downtime.andThen(
                        d -> d.resume().map(time -> time.toMillis() + " ms").orElse("never")));
        if (fault.kind().isSilent()) {
            row(
                    table,
                    "slowest answer",
                    contender -> fault.of(contender).answers().slowestNanos() / 1_000_000 + " ms");
        }
        if (fault.kind() == FaultKind.BLACK_HOLE) {
            return;
        }
        row(
                table,
                "connects in " + Math.round(length.toMillis() / 100.0) / 10.0 + " s down",
                downtime.andThen(Disruption.Downtime::connectionAttempts));
    }

    private static Table headed() {
        Table table = Table.ofFigures();
        row(table, "", Contender::title);
        return table;
    }

    private static void row(Table table, String label, Function<Contender, ?> cell) {
        table.row(Stream.concat(
                        Stream.of(String.format("%-26s", label)),
                        Arrays.stream(Contender.values()).map(cell).map(String::valueOf))
                .toArray(String[]::new));
    }
}
