package dev.rideout.jdbc.sql;

import org.jspecify.annotations.Nullable;

/**
 * A query that does nothing but draw one value: {@code SELECT nextval(sequence)} or {@code SELECT NEXT VALUE FOR sequence}.
 *
 * @param call the expression that draws
 * @param sequence how it names the sequence
 * @param aliased whether the column is given a name
 */
public record NextValue(Tokens call, Tokens sequence, boolean aliased) {
    public static @Nullable NextValue parse(Tokens statement) {
        int start;
        int end;
        int after;
        if (statement.matches(0, "select", "nextval", "(") && statement.closing(2) < statement.size()) {
            start = 3;
            end = statement.closing(2);
            after = end + 1;
        } else if (statement.matches(0, "select", "next", "value", "for") && statement.size() > 4) {
            start = 4;
            end = statement.matches(5, ".") && statement.size() > 6 ? 7 : 5;
            after = end;
        } else {
            return null;
        }
        Tokens rest = statement.from(after);
        boolean aliased = rest.size() > 0;
        boolean onlyAnAlias = rest.get(rest.size() - 1).isName() && rest.size() == (rest.matches(0, "as") ? 2 : 1);
        return (!aliased || onlyAnAlias) && !statement.hasParameters()
                ? new NextValue(statement.slice(1, after), statement.slice(start, end), aliased)
                : null;
    }
}
