package dev.rideout.outbox.store;

import dev.rideout.spi.Settings;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where the tables are, and how SQL on them is spelled. */
public record Schema(Dialect dialect, String name) {
    public static final String DEFAULT = "rideout";

    private static final Pattern WORD = Pattern.compile("\\{(\\w+)}");

    public Schema {
        checkName(name);
    }

    /** The name goes into SQL as it is. */
    public static String checkName(String name) {
        if (!name.matches("[a-z_][a-z0-9_]{0,62}")) {
            throw Settings.invalid("schema", name, "up to 63 lower-case letters, digits and underscores");
        }
        return name;
    }

    String expand(String template) {
        return WORD.matcher(template).replaceAll(match -> Matcher.quoteReplacement(word(match.group(1))));
    }

    private String word(String word) {
        return word.equals("schema")
                ? name
                : Objects.requireNonNull(dialect.words().get(word), word);
    }
}
