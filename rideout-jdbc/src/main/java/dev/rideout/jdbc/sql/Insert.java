package dev.rideout.jdbc.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a plain {@code INSERT INTO table [(columns)] VALUES (…), … [RETURNING columns]}, which makes exactly one row
 * for each that it lists. An upsert or an {@code INSERT … SELECT} is not one.
 *
 * @param columns the column list with its parentheses, which is empty if there is none
 * @param values the word VALUES, or DEFAULT VALUES
 * @param rows each row with its parentheses; none for DEFAULT VALUES
 */
public record Insert(Tokens table, Tokens columns, Tokens values, List<Tokens> rows) {
    public static @Nullable Insert parse(Tokens statement) {
        if (!statement.matches(0, "insert", "into") || !statement.get(2).isName()) {
            return null;
        }
        int at = 3;
        while (statement.matches(at, ".") && statement.get(at + 1).isName()) {
            at += 2;
        }
        Tokens table = statement.slice(2, at);
        at += statement.matches(at, "as") && statement.get(at + 1).isName() ? 2 : 0;
        int valuesAt = statement.matches(at, "(") ? statement.closing(at) + 1 : at;
        boolean defaults = statement.matches(valuesAt, "default", "values");
        if (!defaults && !statement.matches(valuesAt, "values", "(")) {
            return null;
        }
        int end = valuesAt + (defaults ? 2 : 1);
        Tokens values = statement.slice(valuesAt, end);
        List<Tokens> rows = new ArrayList<>();
        while (!defaults && statement.matches(end, "(") && statement.closing(end) < statement.size()) {
            int close = statement.closing(end);
            rows.add(statement.slice(end, close + 1));
            end = close + (statement.matches(close + 1, ",") ? 2 : 1);
        }
        Tokens rest = statement.from(end);
        boolean plain = rest.size() == 0
                || (rest.matches(0, "returning")
                        && rest.from(1).split(",").stream().allMatch(Insert::isColumn));
        return plain ? new Insert(table, statement.slice(at, valuesAt), values, rows) : null;
    }

    /** An alias or an expression could pass another value off as the key. */
    private static boolean isColumn(Tokens item) {
        for (int i = 0; i < item.size(); i++) {
            if (i % 2 == 0 ? !item.get(i).isName() && !item.matches(i, "*") : !item.matches(i, ".")) {
                return false;
            }
        }
        return true;
    }

    public int rowCount() {
        return Math.max(1, rows.size());
    }

    /**
     * Where a column's value stands in each row, or -1 if it is left out.
     *
     * @param ordinal its place in the table, from 0
     */
    public int position(String column, int ordinal) {
        if (columns.size() == 0) {
            return !rows.isEmpty() && ordinal < rows.get(0).items(0).size() ? ordinal : -1;
        }
        List<Tokens> names = columns.items(0);
        for (int i = 0; i < names.size(); i++) {
            if (names.get(i).get(names.get(i).size() - 1).text().equalsIgnoreCase(column)) {
                return i;
            }
        }
        return -1;
    }

    /** Whether every row has just this keyword at a position. */
    public boolean allSay(int position, String keyword) {
        return rows.stream()
                .map(row -> row.items(0))
                .allMatch(items -> position < items.size()
                        && items.get(position).size() == 1
                        && items.get(position).matches(0, keyword));
    }
}
