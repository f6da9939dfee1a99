package dev.rideout.outbox.store;

import dev.rideout.spi.Settings;
import java.util.Objects;

/** Where the tables are, and how SQL on them is spelled. */
public record Schema(Dialect dialect, String name) {
    public static final String DEFAULT = "rideout";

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

    /** Every pair of braces in a template holds a word. */
    String expand(String template) {
        StringBuilder text = new StringBuilder(2 * template.length());
        int done = 0;
        for (int open = template.indexOf('{'); open >= 0; open = template.indexOf('{', done)) {
            int close = template.indexOf('}', open);
            text.append(template, done, open).append(word(template.substring(open + 1, close)));
            done = close + 1;
        }
        return text.append(template, done, template.length()).toString();
    }

    private String word(String word) {
        return word.equals("schema")
                ? name
                : Objects.requireNonNull(dialect.words().get(word), word);
    }
}
