package dev.rideout.cli.command;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Rows of text in aligned columns, as in {@code Table.ofText().row("deadline", "30s").print(out)}. */
public final class Table {
    private final List<List<String>> rows = new ArrayList<>();
    private final boolean figures;

    private Table(boolean figures) {
        this.figures = figures;
    }

    public static Table ofText() {
        return new Table(false);
    }

    /** A table whose columns, but for the first, are aligned to the right. */
    public static Table ofFigures() {
        return new Table(true);
    }

    public Table row(String... cells) {
        return row(List.of(cells));
    }

    public Table row(List<String> cells) {
        rows.add(cells);
        return this;
    }

    public void print(PrintWriter out) {
        int[] widths = IntStream.range(0, rows.isEmpty() ? 0 : rows.get(0).size())
                .map(this::width)
                .toArray();
        for (List<String> row : rows) {
            var line = new StringBuilder();
            for (int column = 0; column < row.size(); column++) {
                String cell = row.get(column);
                String padding = " ".repeat(widths[column] - cell.length());
                line.append(column == 0 ? "  " : "   ").append(figures && column > 0 ? padding + cell : cell + padding);
            }
            out.println(line.toString().stripTrailing());
        }
    }

    private int width(int column) {
        return rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0);
    }
}
