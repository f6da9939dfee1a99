package dev.rideout.jdbc.session;

import dev.rideout.jdbc.dialect.Definition;
import dev.rideout.jdbc.dialect.Definition.Writing;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.Tokens;
import dev.rideout.jdbc.sql.Trait;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Finds out what stored routines and views may do, or may have done. */
final class CatalogAudit {
    private static final int MAX_DEPTH = 32;

    private final Dialect dialect;

    CatalogAudit(Dialect dialect) {
        this.dialect = dialect;
    }

    /** These routines and all that they call, leaving out those named in lower case. */
    List<Definition> routines(Link link, Set<String> names, Set<String> except) throws SQLException {
        return reachable(link, names, false, except);
    }

    /**
     * How likely these routines, and all that they reach, are to write.
     *
     * @param vouchedFor routines, in lower case, that may be replayed although they can't be read. That takes a marker
     */
    Writing writing(Link link, Set<String> names, Set<String> vouchedFor) throws SQLException {
        Writing writing = reachable(link, names, true, Set.of()).stream()
                .map(Definition::writing)
                .reduce(Writing.NEVER, Writing::or);
        boolean replayable = writing == Writing.UNSEEN
                && !vouchedFor.isEmpty()
                && routines(link, names, vouchedFor).stream().noneMatch(routine -> routine.writing() == Writing.UNSEEN);
        return replayable ? Writing.PLAINLY : writing;
    }

    /** Whether any of these queries writes after all: through a view, or a routine that is named like a built-in. */
    boolean hidesWrites(Link link, Collection<SqlProfile> queries) throws SQLException {
        return reachedBy(link, queries).stream().anyMatch(Definition::writes);
    }

    /** The views and routines that these queries name, and all that those reach. */
    List<Definition> reachedBy(Link link, Collection<SqlProfile> queries) throws SQLException {
        boolean backslashes = dialect.backslashEscapes(link.connection());
        Set<String> names = new HashSet<>();
        Set<String> used = new HashSet<>();
        for (SqlProfile query : queries) {
            Tokens tokens = dialect.grammar().tokens(query.sql(), backslashes);
            names.addAll(tokens.names());
            used.addAll(tokens.calledNames());
        }
        List<Definition> all = new ArrayList<>(dialect.views(link.connection(), names));
        all.forEach(view -> used.addAll(view.uses()));
        all.addAll(reachable(link, used, true, Set.of()));
        return all;
    }

    private List<Definition> reachable(Link link, Set<String> roots, boolean views, Set<String> skipped)
            throws SQLException {
        List<Definition> all = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        Set<String> next = new HashSet<>(roots);
        for (int depth = 0; ; depth++) {
            next.removeIf(name -> !seen.add(name) || skipped.contains(name.toLowerCase(Locale.ROOT)));
            if (next.isEmpty()) {
                return all;
            }
            if (depth == MAX_DEPTH) {
                all.add(new Definition(next.iterator().next(), true, Set.of(Trait.OPAQUE_STATE), Set.of()));
                return all;
            }
            List<Definition> found = new ArrayList<>(dialect.routines(link.connection(), next));
            if (views) {
                found.addAll(dialect.views(link.connection(), next));
            }
            all.addAll(found);
            next = new HashSet<>();
            for (Definition definition : found) {
                next.addAll(definition.uses());
            }
        }
    }
}
