package dev.rideout.cli.report;

import dev.rideout.cli.command.Table;
import dev.rideout.cli.command.Terminal;
import dev.rideout.simulator.report.Sheet;
import java.io.PrintWriter;
import java.util.List;

/** Prints a report as plain text, with nothing in it that a terminal would obey. */
final class TerminalSheet implements Sheet {
    private static final int WIDTH = 100;

    private final PrintWriter out;

    TerminalSheet(PrintWriter out) {
        this.out = out;
    }

    @Override
    public void heading(String text) {
        String title = Terminal.visible(text);
        out.println();
        out.println(title);
        out.println("=".repeat(Math.min(WIDTH, title.length())));
    }

    @Override
    public void subheading(String text) {
        out.println();
        out.println(Terminal.visible(text));
    }

    @Override
    public void paragraph(String text) {
        String rest = Terminal.visible(text);
        while (rest.length() > WIDTH && rest.lastIndexOf(' ', WIDTH) > 0) {
            int space = rest.lastIndexOf(' ', WIDTH);
            out.println(rest.substring(0, space));
            rest = rest.substring(space + 1);
        }
        out.println(rest);
    }

    @Override
    public void note(String text) {
        paragraph("Note: " + text);
    }

    @Override
    public void code(String text) {
        text.lines().forEach(line -> out.println("    " + Terminal.visible(line)));
    }

    @Override
    public void table(List<String> header, List<List<String>> rows) {
        Table table = Table.ofText().row(header);
        rows.forEach(row -> table.row(row.stream().map(Terminal::visible).toList()));
        table.print(out);
    }
}
