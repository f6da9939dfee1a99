package dev.rideout.outbox.store;

import dev.rideout.outbox.Outcome;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A versioned set of tables. MySQL's and H2's DDL commits step by step, so no lock or transaction guards a migration.
 * Instead every step can be repeated, by any number of instances at once, and a version is recorded after its last step.
 *
 * @param part its row in {@code outbox_format}
 * @param versions the steps to each version from the one before, starting with version 1
 */
public record Format(String part, List<Function<Dialect, List<String>>> versions) {
    static final String TABLE = "outbox_format";

    private static final Pattern CREATE_TABLE = Pattern.compile("CREATE TABLE IF NOT EXISTS \\{schema}\\.(\\w+) \\(");
    private static final Pattern COLUMN = Pattern.compile("(?m)^ {4}([a-z_]+) ");
    private static final int ATTEMPTS = 20;
    private static final String CREATE_SCHEMA = "CREATE SCHEMA IF NOT EXISTS {schema}";

    /** What an administrator runs. */
    public List<String> script(Schema schema) {
        List<String> steps = new ArrayList<>(List.of(CREATE_SCHEMA));
        steps.addAll(stepsFrom(0, schema.dialect()));
        return steps.stream().map(schema::expand).toList();
    }

    /** Brings the tables up to date. */
    void migrate(Sql sql) throws SQLException {
        int version = version(sql);
        if (version == versions.size()) {
            return;
        }
        // IF NOT EXISTS still demands the right to create, which the owner of a ready-made schema may lack.
        if (sql.number(
                        "SELECT 1 FROM information_schema.schemata WHERE LOWER(schema_name) = LOWER(?)",
                        sql.schema().name())
                .isEmpty()) {
            step(sql, CREATE_SCHEMA);
        }
        for (String step : stepsFrom(version, sql.dialect())) {
            step(sql, step);
        }
        if (version == 0) {
            Encoding.refuseUnreadableText(sql, this);
        }
    }

    /** The installed version, or 0. A later one than this code knows is refused. */
    public int version(Sql sql) throws SQLException {
        long version = sql.tables().contains(TABLE)
                ? sql.number("SELECT version FROM {schema}.outbox_format WHERE part = ?", part)
                        .orElse(0L)
                : 0;
        if (version > versions.size()) {
            throw new SQLNonTransientException(
                    "The " + part + " tables in schema " + sql.schema().name() + " have format " + version
                            + ", and this Rideout knows only up to " + versions.size() + ". Upgrade Rideout.",
                    "55000");
        }
        return (int) version;
    }

    /** Each table that the steps create, with the columns that it starts with. */
    Map<String, List<String>> tables(Dialect dialect) {
        Map<String, List<String>> tables = new LinkedHashMap<>();
        for (String step : stepsFrom(0, dialect)) {
            Matcher create = CREATE_TABLE.matcher(step);
            if (create.lookingAt()) {
                tables.put(
                        create.group(1),
                        COLUMN.matcher(step)
                                .results()
                                .map(column -> column.group(1))
                                .toList());
            }
        }
        return tables;
    }

    /** A table that has one of our names but not its columns. The steps would pass over it, and then use it. */
    Optional<String> foreignTable(Sql sql) throws SQLException {
        if (version(sql) > 0) {
            return Optional.empty();
        }
        for (Map.Entry<String, List<String>> table : tables(sql.dialect()).entrySet()) {
            List<String> columns = sql.list(
                    "SELECT LOWER(column_name) FROM information_schema.columns"
                            + " WHERE {table_schema} = ? AND LOWER(table_name) = ?",
                    row -> row.getString(1),
                    sql.schema().name(),
                    table.getKey());
            if (!columns.isEmpty() && !columns.containsAll(table.getValue())) {
                return Optional.of(table.getKey());
            }
        }
        return Optional.empty();
    }

    /** A step that inserts a row unless it is there. */
    public static String seed(String table, String values, String condition) {
        return "INSERT INTO {schema}.%s SELECT %s FROM (SELECT 1 AS n) one\n    WHERE NOT EXISTS (SELECT 1 FROM {schema}.%s WHERE %s)"
                .formatted(table, values, table, condition);
    }

    private List<String> stepsFrom(int installed, Dialect dialect) {
        List<String> steps =
                new ArrayList<>(dialect.table(TABLE, "part VARCHAR(32) PRIMARY KEY,\nversion INTEGER NOT NULL"));
        steps.add(seed("outbox_format", "'" + part + "', 0", "part = '" + part + "'"));
        for (int version = installed + 1; version <= versions.size(); version++) {
            steps.addAll(versions.get(version - 1).apply(dialect));
            steps.add("UPDATE {schema}.outbox_format SET version = %d WHERE part = '%s' AND version < %d"
                    .formatted(version, part, version));
        }
        return steps;
    }

    /** The loser of a race finds the step done when it tries again. */
    private static void step(Sql sql, String step) throws SQLException {
        for (int attempt = 1; ; attempt++) {
            try {
                sql.execute(step);
                return;
            } catch (SQLException e) {
                // On PostgreSQL installers take turns, and an error ends the transaction.
                if (attempt == ATTEMPTS
                        || sql.dialect() == Dialect.POSTGRESQL
                        || Outcome.of(e) instanceof Outcome.Unavailable) {
                    throw e;
                }
            }
        }
    }
}
