package dev.rideout.jdbc.sql;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Small edits to SQL, which leave every other character as it was. */
public final class Rewrite {
    private final String sql;
    private final List<Edit> edits = new ArrayList<>();

    private record Edit(int start, int end, String text) {}

    public Rewrite(Tokens statement) {
        this.sql = statement.source();
    }

    public Rewrite replace(Tokens tokens, String text) {
        edits.add(new Edit(tokens.get(0).start(), tokens.get(tokens.size() - 1).end(), text));
        return this;
    }

    public Rewrite insertBefore(Token token, String text) {
        edits.add(new Edit(token.start(), token.start(), text));
        return this;
    }

    public String result() {
        StringBuilder result = new StringBuilder();
        int copied = 0;
        edits.sort(Comparator.comparingInt(Edit::start));
        for (Edit edit : edits) {
            result.append(sql, copied, edit.start()).append(edit.text());
            copied = edit.end();
        }
        return result.append(sql, copied, sql.length()).toString();
    }
}
