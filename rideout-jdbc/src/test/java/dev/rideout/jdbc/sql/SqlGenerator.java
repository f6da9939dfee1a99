package dev.rideout.jdbc.sql;

import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes a {@link Subject}'s patterns out in ways that a careless reader would misread. */
final class SqlGenerator {
    private static final Pattern JUNK_HOLE = Pattern.compile("%j");
    private static final List<String> JUNK = List.of(
            "'", "''", "\"", "`", "\\", "\\'", "\\\"", "\\\\", "$$", "$a$", "/*", "*/", "--", "-- ", "//", "#", "[",
            "]", "(", ")", "{", "}", ";", "\n", "\r", "?", "x", "x", " ");
    private static final List<String> SPACES = List.of(
            "", "", "", "\t", "\n", "\r", "\f", "\u000b", " \u0001", "\u001f", "\u0085", "\u00a0", "\u2003", "\u2028",
            "\ufeff");

    private final Subject subject;
    private final Random random;

    SqlGenerator(Subject subject, Random random) {
        this.subject = subject;
        this.random = random;
    }

    String next() {
        StringBuilder sql = new StringBuilder(oneIn(6) ? gap() : "");
        if (oneIn(4)) {
            write(oneIn(4) ? pick(subject.statements()) + " ;" : "select %v %n ;", sql);
        }
        write(pick(subject.statements()), sql);
        if (oneIn(10)) {
            int at = random.nextInt(sql.length());
            sql.replace(at, at + random.nextInt(2), oneIn(2) ? pick(JUNK) : "");
        }
        return sql.toString();
    }

    private void write(String pattern, StringBuilder sql) {
        for (String token : pattern.split(" ", -1)) {
            switch (token) {
                case "%e" -> write(pick(subject.effects()), sql);
                case "%v" -> write(pick(subject.values()), sql);
                case "%n" -> write(pick(subject.names()), sql);
                default ->
                    sql.append(token.matches("[a-z_]{2,}") ? disguised(token) : filled(token))
                            .append(token.matches("[\\d.].*|\\\\N") && oneIn(3) ? "" : gap());
            }
        }
    }

    private String gap() {
        return oneIn(14) ? filled(pick(subject.comments())) : oneIn(25) ? pick(SPACES) : " ";
    }

    private String disguised(String word) {
        String upper = word.toUpperCase(Locale.ROOT);
        String either = oneIn(2) ? word : upper;
        // Quoting spoils a keyword, so it is mostly tried on functions.
        if (!oneIn(word.matches(".*(_|val$|bump).*") ? 3 : 40)) {
            int at = random.nextInt(word.length());
            return oneIn(3) ? word.substring(0, at) + upper.substring(at) : either;
        }
        String escaped = "%04x%s".formatted((int) either.charAt(0), either.substring(1));
        return pick(List.of(
                "\"" + either + "\"",
                "`" + either + "`",
                "[" + either + "]",
                "U&\"\\" + escaped + "\"",
                "u&\"!" + escaped + "\" uescape '!'",
                "/*!" + either + "*/",
                "/*!50000" + either + "*/",
                "/*M!100000 " + either + "*/",
                "{fn " + either + "}",
                "{oj " + either + "}"));
    }

    private String filled(String token) {
        String plain = token.replace("\\n", "\n").replace("\\r", "\r").replace('~', ' ');
        return JUNK_HOLE.matcher(plain).replaceAll(hole -> Matcher.quoteReplacement(junk()));
    }

    private String junk() {
        return oneIn(5) ? "" : oneIn(2) ? pick(JUNK) : pick(JUNK) + junk();
    }

    private boolean oneIn(int cases) {
        return random.nextInt(cases) == 0;
    }

    private String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
