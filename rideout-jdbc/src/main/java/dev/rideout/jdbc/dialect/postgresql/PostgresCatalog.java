package dev.rideout.jdbc.dialect.postgresql;

import dev.rideout.jdbc.dialect.Definition;
import dev.rideout.jdbc.dialect.Definition.Writing;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.sql.Effect;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.Tokens;
import dev.rideout.jdbc.sql.Trait;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Reads routines and views from PostgreSQL's catalog, in every schema, since the search path may have changed. */
final class PostgresCatalog {
    private static final String ROUTINES = """
            SELECT p.proname, p.provolatile = 'v', n.nspname = 'pg_catalog', l.lanname IN ('sql', 'plpgsql'),
                   CASE WHEN p.prosrc = '' THEN pg_catalog.pg_get_functiondef(p.oid) ELSE p.prosrc END
            FROM pg_catalog.pg_proc p
            JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
            JOIN pg_catalog.pg_language l ON l.oid = p.prolang
            WHERE p.proname = ANY (?::name[])""";

    private static final String VIEW_NAMES =
            "SELECT relname FROM pg_catalog.pg_class WHERE relname = ANY (?::name[]) AND relkind = 'v'";

    private static final String VIEWS = """
            SELECT viewname, definition FROM pg_catalog.pg_views
            WHERE viewname = ANY (?::name[]) AND schemaname NOT IN ('pg_catalog', 'information_schema')""";

    private static final Set<Trait> ACTING = Set.of(Trait.DRAWS_KEY, Trait.NOTIFIES, Trait.IRREVERSIBLE);

    private final PostgresGrammar grammar;

    PostgresCatalog(PostgresGrammar grammar) {
        this.grammar = grammar;
    }

    List<Definition> routines(Connection connection, Set<String> names) throws SQLException {
        return Queries.list(
                connection, ROUTINES, row -> routine(connection, row), (Object) names.toArray(String[]::new));
    }

    List<Definition> views(Connection connection, Set<String> names) throws SQLException {
        return Queries.list(connection, VIEWS, this::view, (Object) names.toArray(String[]::new));
    }

    private Definition routine(Connection connection, ResultSet row) throws SQLException {
        String name = row.getString(1);
        boolean mayWrite = row.getBoolean(2);
        boolean builtIn = row.getBoolean(3);
        boolean readable = row.getBoolean(4);
        if (builtIn || !readable) {
            // The grammar knows the built-ins that leave state. Foreign code could do anything that it is allowed to.
            boolean opaque = !builtIn && mayWrite;
            Writing writing = opaque ? Writing.UNSEEN : mayWrite ? Writing.UNSURE : Writing.NEVER;
            return new Definition(name, opaque, writing, opaque ? Set.of(Trait.OPAQUE_STATE) : Set.of(), Set.of());
        }
        SqlProfile body = new SqlProfile("");
        String source = row.getString(5);
        grammar.scanBody(source, body);
        Tokens code = grammar.tokens(source, false);
        Set<String> uses = new HashSet<>(body.routines());
        uses.addAll(Queries.list(connection, VIEW_NAMES, view -> view.getString(1), (Object)
                code.names().toArray(String[]::new)));
        // A function that is declared stable can't change a row, but can still notify or draw a key.
        Writing writing;
        if (!Collections.disjoint(body.traits(), ACTING) || (mayWrite && changesRows(code))) {
            writing = Writing.PLAINLY;
        } else {
            writing = body.has(Trait.OPAQUE_STATE) ? Writing.UNSEEN : mayWrite ? Writing.UNSURE : Writing.NEVER;
        }
        return new Definition(name, mayWrite && body.effect() != Effect.READ, writing, body.traits(), uses);
    }

    /** A write to a foreign table gives the transaction no id, so the server wouldn't count it. An INSERT draws a key. */
    private static boolean changesRows(Tokens code) {
        return IntStream.range(0, code.size())
                .anyMatch(i -> code.matches(i, "delete")
                        || code.matches(i, "truncate")
                        || (code.matches(i, "update") && !code.matches(i - 1, "for") && !code.matches(i - 1, "key")));
    }

    private Definition view(ResultSet row) throws SQLException {
        String source = row.getString(2);
        SqlProfile body = new SqlProfile("");
        grammar.scanBody(source, body);
        return new Definition(
                row.getString(1),
                body.has(Trait.NOTIFIES),
                Collections.disjoint(body.traits(), ACTING) ? Writing.NEVER : Writing.PLAINLY,
                body.traits(),
                grammar.tokens(source, false).names());
    }
}
