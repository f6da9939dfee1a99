package dev.rideout.outbox.store;

import dev.rideout.spi.Settings;
import java.util.Objects;
import java.util.regex.Pattern;

/** Where the tables are, how SQL on them is spelled, and what text they hold. */
public record Schema(Dialect dialect, String name, Encoding encoding) {
    public static final String DEFAULT = "rideout";

    private static final Pattern PLAIN = Pattern.compile("[a-z_][a-z0-9_]{0,62}");

    /** On MariaDB and MySQL a schema may be the application's database, whose name we don't choose. */
    private static final Pattern DATABASE = Pattern.compile("[\\w-]{1,64}");

    public Schema {
        if (!isName(dialect, name)) {
            throw invalid(name);
        }
    }

    public Schema(Dialect dialect, String name) {
        this(dialect, name, Encoding.UNICODE);
    }

    /** Refuses a name that no database takes. */
    public static String checkName(String name) {
        if (!isName(Dialect.MYSQL, name)) {
            throw invalid(name);
        }
        return name;
    }

    static boolean isName(Dialect dialect, String name) {
        return (dialect == Dialect.MYSQL ? DATABASE : PLAIN).matcher(name).matches();
    }

    private static IllegalArgumentException invalid(String name) {
        return Settings.invalid(
                "schema",
                name,
                "up to 63 lower-case letters, digits and underscores; on MariaDB and MySQL also capitals and hyphens");
    }

    /** The name as it goes into SQL. */
    String identifier() {
        return dialect != Dialect.MYSQL || PLAIN.matcher(name).matches() ? name : "`" + name + "`";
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
                ? identifier()
                : Objects.requireNonNull(dialect.words().get(word), word);
    }
}
