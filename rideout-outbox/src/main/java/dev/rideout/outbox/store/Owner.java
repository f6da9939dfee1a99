package dev.rideout.outbox.store;

import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.util.Map;
import java.util.Optional;

/**
 * The application that an outbox or an inbox belongs to: the first that opened it without naming a schema. A login is no
 * part of it, since logins are rotated, and a relay may have its own.
 *
 * <p>Each trait is one {@link Notes note} with a hash of its value, whose key decides a race, and another that spells the
 * value for people. A trait that either side lacks tells nobody apart.
 *
 * @param part {@code outbox}, which covers jobs, or {@code inbox}
 */
record Owner(Sql sql, String part) {
    /** The home of an application whose database holds the tables, whatever that is called. */
    static final String HERE = ".";

    private static final int LONGEST_KEY = 32;

    /** What can tell two applications apart. */
    enum Trait {
        /** Where its own tables are: the URL's database on MariaDB and MySQL, and elsewhere the current schema. */
        HOME("home"),
        NAME("name");

        private final String word;

        Trait(String word) {
            this.word = word;
        }
    }

    boolean has(Trait trait) throws SQLException {
        return notes(trait).containsKey(key(trait));
    }

    boolean is(Trait trait, String value) throws SQLException {
        return Integer.valueOf(value.hashCode()).equals(notes(trait).get(key(trait)));
    }

    /** Records the trait if there is none yet, and throws if the owner's is another. */
    void claim(Trait trait, String value) throws SQLException {
        if (!has(trait)) {
            Notes.offer(sql, key(trait), value.hashCode());
            if (is(trait, value)) {
                String spelled = key(trait) + "=" + value.replaceAll("[^!-~]", "?");
                Notes.offer(sql, spelled.substring(0, Math.min(spelled.length(), LONGEST_KEY)), 0);
            }
        }
        require(trait, value);
    }

    /** Throws if the owner has this trait with another value. */
    void require(Trait trait, String value) throws SQLException {
        Map<String, Integer> notes = notes(trait);
        if (notes.getOrDefault(key(trait), value.hashCode()) == value.hashCode()) {
            return;
        }
        String prefix = key(trait) + "=";
        Optional<String> theirs = notes.keySet().stream()
                .filter(key -> key.startsWith(prefix))
                .map(key -> key.substring(prefix.length()) + (key.length() == LONGEST_KEY ? "..." : ""))
                .findAny();
        String what = trait == Trait.NAME ? "name" : sql.dialect() == Dialect.MYSQL ? "database" : "current schema";
        String schema = sql.schema().name();
        throw new SQLNonTransientException(
                "The " + part + " in the schema " + schema + " belongs to another application, whose " + what + " is "
                        + theirs.map(this::spelled).orElse("different") + ". This one's is " + spelled(value)
                        + ". To keep them apart, name another schema, such as this application's own. To share it, or"
                        + " if they are one application, name the schema " + schema + ". " + Location.howToName(part),
                "55000");
    }

    private String spelled(String value) {
        return value.equals(HERE) ? sql.schema().name() : value;
    }

    private Map<String, Integer> notes(Trait trait) throws SQLException {
        return Notes.read(sql, key(trait));
    }

    private String key(Trait trait) {
        return part + ":" + trait.word;
    }
}
