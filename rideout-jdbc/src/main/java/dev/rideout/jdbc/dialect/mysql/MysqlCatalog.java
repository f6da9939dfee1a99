package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Definition;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.TableUse;
import dev.rideout.jdbc.sql.Trait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads routines, views and triggers from the catalog, in every database, since the current one may have changed. */
final class MysqlCatalog {
    static final List<String> SYSTEM_DATABASES = List.of("mysql", "sys", "information_schema", "performance_schema");
    static final String NOT_SYSTEM = SYSTEM_DATABASES.stream().collect(Collectors.joining("', '", "NOT IN ('", "')"));

    /** Overrides {@code sql_select_limit}. */
    static final String ALL_ROWS = " LIMIT 1000000";

    /** The parameters are put before the body as a declaration, since the body can set them like its own variables. */
    private static final String ROUTINES = """
            SELECT routine_name, routine_definition, sql_mode, sql_data_access IN ('NO SQL', 'READS SQL DATA'),
                   (SELECT GROUP_CONCAT(parameter_name) FROM information_schema.parameters p
                    WHERE p.specific_schema = r.routine_schema AND p.specific_name = r.specific_name), routine_schema
            FROM information_schema.routines r WHERE LOWER(routine_name) IN""";

    private static final String VIEWS = """
            SELECT table_name, view_definition,
                   (SELECT GROUP_CONCAT(routine_name) FROM information_schema.routines
                    WHERE view_definition = '' AND routine_schema = table_schema AND routine_type = 'FUNCTION')
            FROM information_schema.views WHERE table_schema %s AND LOWER(table_name) IN""".formatted(NOT_SYSTEM);

    private static final String TRIGGERS = """
            SELECT trigger_name, action_statement, sql_mode, trigger_schema FROM information_schema.triggers
            WHERE event_object_schema %s AND LOWER(event_object_table) IN""".formatted(NOT_SYSTEM);

    private final MysqlGrammar grammar;

    /** A stored program or a view. One whose body this user may not read is said to use any table. */
    record Code(String name, SqlProfile body) {
        /** Gives the tables that it writes the database that it lives in, where they name no other. */
        Code in(String database) {
            for (TableUse table : List.copyOf(body.tables())) {
                if (table.name().equals(table.target())) {
                    body.tables().remove(table);
                    body.tables()
                            .add(new TableUse(
                                    table.name(), true, database.toLowerCase(Locale.ROOT) + "." + table.name()));
                }
            }
            return this;
        }

        Definition definition() {
            Set<String> uses = new HashSet<>(body.routines());
            body.tables().forEach(table -> uses.add(table.name()));
            boolean writes = body.tables().stream().anyMatch(TableUse::written) || body.has(Trait.IRREVERSIBLE);
            return new Definition(name, writes, body.traits(), uses);
        }
    }

    MysqlCatalog(MysqlGrammar grammar) {
        this.grammar = grammar;
    }

    List<Code> routines(Connection connection, Set<String> names) throws SQLException {
        return named(connection, ROUTINES, names, row -> {
            String body = row.getString(2);
            if (body == null || body.isEmpty()) {
                SqlProfile unknown = new SqlProfile("").with(Trait.OPAQUE_STATE).with(Trait.MAY_RECALL_KEY);
                return new Code(row.getString(1), unknown.uses(TableUse.ANY, !row.getBoolean(4)));
            }
            String parameters = Objects.toString(row.getString(5), "").replaceAll("[^\\p{L}\\w$,]", "");
            return read(connection, row.getString(1), "DECLARE " + parameters + ";\n" + body, row.getString(3))
                    .in(row.getString(6));
        });
    }

    List<Code> views(Connection connection, Set<String> names) throws SQLException {
        return named(connection, VIEWS, names, row -> {
            String query = row.getString(2);
            if (query != null && !query.isEmpty()) {
                return read(connection, row.getString(1), query, "");
            }
            SqlProfile unknown = new SqlProfile("").uses(TableUse.ANY, false);
            unknown.routines()
                    .addAll(List.of(Objects.toString(row.getString(3), "").split(",")));
            return new Code(row.getString(1), unknown);
        });
    }

    List<Code> triggers(Connection connection, Set<String> tables) throws SQLException {
        return named(connection, TRIGGERS, tables, row -> {
            String body = row.getString(2);
            return body == null || body.isEmpty()
                    ? new Code(
                            row.getString(1),
                            new SqlProfile("").uses(TableUse.ANY, true).with(Trait.MAY_RECALL_KEY))
                    : read(connection, row.getString(1), body, row.getString(3)).in(row.getString(4));
        });
    }

    private Code read(Connection connection, String name, String source, @Nullable String sqlMode) throws SQLException {
        SqlProfile body = new SqlProfile("");
        grammar.scanProgram(grammar.tokens(source, !String.valueOf(sqlMode).contains("NO_BACKSLASH_ESCAPES")), body);
        if (!Client.isMariaDb(connection)) {
            // MySQL's catalog can drop the escapes from strings, and what then looks like a string may be code.
            grammar.scanProgram(grammar.tokens(source.replaceAll("['\"#]", " "), false), body);
        }
        return new Code(name, body);
    }

    /** Runs a query that ends in IN, with the names in lower case. */
    static <T> List<T> named(Connection connection, String sql, Set<String> names, Queries.Row<T> row)
            throws SQLException {
        if (names.isEmpty()) {
            return List.of();
        }
        return Queries.list(
                connection,
                sql + " (" + String.join(", ", Collections.nCopies(names.size(), "?")) + ")" + ALL_ROWS,
                row,
                names.stream().map(name -> name.toLowerCase(Locale.ROOT)).toArray());
    }
}
