package dev.rideout.cli.drill;

import dev.rideout.cli.command.Table;
import java.io.PrintWriter;
import java.util.List;
import java.util.stream.Stream;

/** A report for people: a table for each fault, the totals, and the verdict. */
final class TextReport {
    private TextReport() {}

    static void print(Report report, PrintWriter out) {
        out.println(Wording.setting(report));
        for (Report.FaultResult fault : report.faults()) {
            print(fault.kind() + ": " + fault.description(), Wording.rows(fault), out);
            Wording.causes(fault).ifPresent(causes -> out.println("  " + causes));
        }
        if (report.faults().size() > 1) {
            print("all faults", Wording.totals(report), out);
        }
        out.println();
        Wording.skipped(report).forEach(out::println);
        Wording.verdict(report).forEach(out::println);
    }

    private static void print(String title, List<List<String>> rows, PrintWriter out) {
        out.println();
        out.println(title);
        Table table = Table.ofFigures();
        Stream.concat(Stream.of(Wording.header()), rows.stream()).forEach(row -> {
            String[] cells = row.toArray(String[]::new);
            cells[0] = String.format("%-26s", cells[0]);
            table.row(cells);
        });
        table.print(out);
    }
}
