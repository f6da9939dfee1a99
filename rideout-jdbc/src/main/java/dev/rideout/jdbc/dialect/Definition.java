package dev.rideout.jdbc.dialect;

import dev.rideout.jdbc.sql.Trait;
import java.util.Set;

/**
 * What the catalog says of a stored routine or a view.
 *
 * @param writes whether a query that reaches it must be taken to have changed data, if nothing else can tell
 * @param uses the names of routines and views that it may use in turn
 */
public record Definition(String name, boolean writes, Writing writing, Set<Trait> traits, Set<String> uses) {
    /** How likely code is to write. Of two, the later constant is the more so. */
    public enum Writing {
        NEVER,
        /** Nothing in it is seen to. If it does, the server can tell at the commit. */
        UNSURE,
        /** It can't be read. It could also act in ways that the server doesn't count as a write, such as notifying. */
        UNSEEN,
        PLAINLY;

        public Writing or(Writing other) {
            return compareTo(other) >= 0 ? this : other;
        }
    }

    /** For a server that can't tell whether a transaction has written, so that any doubt counts as a write. */
    public Definition(String name, boolean writes, Set<Trait> traits, Set<String> uses) {
        this(
                name,
                writes,
                writes || traits.contains(Trait.OPAQUE_STATE) || traits.contains(Trait.DRAWS_KEY)
                        ? Writing.PLAINLY
                        : Writing.NEVER,
                traits,
                uses);
    }
}
