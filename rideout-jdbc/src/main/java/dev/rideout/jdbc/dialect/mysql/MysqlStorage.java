package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Held;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.dialect.Storage;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.TableUse;
import dev.rideout.jdbc.sql.Trait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Follows a transaction's writes through views, triggers and routines, in search of a MyISAM, Aria or MEMORY table. */
final class MysqlStorage implements Storage {
    static final String NO_ROLLBACK = "table_type NOT IN ('VIEW', 'SEQUENCE') AND engine NOT IN"
            + " (SELECT engine FROM information_schema.engines WHERE transactions = 'YES')";

    private static final String TABLES = "SELECT LOWER(table_name), table_type = 'VIEW', " + NO_ROLLBACK
            + ", LOWER(CONCAT(table_schema, '.', table_name)) FROM information_schema.tables WHERE table_schema "
            + MysqlCatalog.NOT_SYSTEM
            + " AND LOWER(table_name) IN";

    private static final String UNSAFE_TABLES =
            "SELECT LOWER(table_name) FROM information_schema.tables WHERE " + NO_ROLLBACK + " AND table_schema ";

    private static final String ANY_RECALLS_KEY =
            """
            SELECT EXISTS (SELECT 1 FROM information_schema.routines WHERE routine_schema %1$s
                           AND (COALESCE(LENGTH(routine_definition), 0) = 0 OR LOWER(routine_definition) REGEXP %2$s))
                OR EXISTS (SELECT 1 FROM information_schema.triggers WHERE trigger_schema %1$s
                           AND (COALESCE(LENGTH(action_statement), 0) = 0 OR LOWER(action_statement) REGEXP %2$s))
                OR EXISTS (SELECT 1 FROM information_schema.views WHERE table_schema %1$s
                           AND LOWER(view_definition) REGEXP %2$s) LIMIT 1""".formatted(MysqlCatalog.NOT_SYSTEM, "'last_insert_id|identity|lastval|currval|previous'");

    private final MysqlCatalog catalog;
    private final Survey survey;

    private record Table(String name, boolean view, boolean unsafe, String qualified) {}

    /** Looks at one step of the way: the names that are written, the tables found, and the code that they lead to. */
    private interface Visitor {
        @Nullable
        String finding(Set<String> written, List<Table> found, List<MysqlCatalog.Code> reached) throws SQLException;
    }

    MysqlStorage(MysqlCatalog catalog) {
        this.catalog = catalog;
        this.survey = new Survey(catalog);
    }

    @Override
    public void survey(Connection connection) throws SQLException {
        survey.take(connection);
    }

    @Override
    public boolean wantsSurvey(SqlProfile profile) {
        return survey.isDueFor(profile);
    }

    @Override
    public void ran(SqlProfile profile) {
        survey.ran(profile);
    }

    @Override
    public long version() {
        return survey.version();
    }

    @Override
    public boolean suspects(Set<TableUse> tables, Set<String> routines) {
        return survey.suspects(tables, routines);
    }

    static List<String> names(Connection connection, String sql) throws SQLException {
        return Queries.list(connection, sql + MysqlCatalog.ALL_ROWS, row -> row.getString(1));
    }

    @Override
    public boolean anyRecallsKey(Connection connection) throws SQLException {
        return Queries.test(connection, ANY_RECALLS_KEY);
    }

    @Override
    public boolean recallsKey(Connection connection, SqlProfile profile) throws SQLException {
        Visitor asking = (written, found, reached) -> reached.stream()
                .filter(code -> code.body().has(Trait.MAY_RECALL_KEY))
                .map(MysqlCatalog.Code::name)
                .findFirst()
                .orElse(null);
        return follow(connection, profile.tables(), profile.routines(), asking) != null;
    }

    @Override
    public @Nullable String irreversible(
            Connection connection, Set<TableUse> tables, Set<String> routines, Set<Held> held) throws SQLException {
        // A program runs with its definer's rights, and so can write to tables that this user can't see.
        Set<String> unseen = new HashSet<>();
        Set<String> seen = new HashSet<>();
        String reason = follow(connection, tables, routines, (written, found, reached) -> {
            String unsafe = unsafeAmong(connection, written, found, held);
            if (unsafe != null) {
                return "it may have written to " + unsafe + ", where no rollback undoes a write";
            }
            found.forEach(table -> seen.add(table.qualified()));
            for (MysqlCatalog.Code code : reached) {
                if (code.body().has(Trait.IRREVERSIBLE)) {
                    return code.name() + " has effects that no rollback undoes";
                }
                unseen.addAll(Survey.targets(code.body().tables()));
            }
            return null;
        });
        unseen.removeAll(seen);
        return reason != null || unseen.isEmpty()
                ? reason
                : "it may have written to " + unseen.iterator().next() + ", whose engine this user can't see";
    }

    /** Goes through all that these tables and routines lead to, up to the visitor's first finding. */
    private @Nullable String follow(Connection connection, Set<TableUse> tables, Set<String> routines, Visitor visitor)
            throws SQLException {
        Set<TableUse> seenTables = new HashSet<>();
        Set<String> seenRoutines = new HashSet<>();
        Set<TableUse> nextTables = new HashSet<>(tables);
        Set<String> nextRoutines = new HashSet<>(routines);
        while (true) {
            nextTables.removeIf(table -> !seenTables.add(table));
            nextRoutines.removeIf(routine -> !seenRoutines.add(routine));
            if (nextTables.isEmpty() && nextRoutines.isEmpty()) {
                return null;
            }
            Set<String> written = names(nextTables, TableUse::written);
            List<Table> found = MysqlCatalog.named(
                    connection,
                    TABLES,
                    names(nextTables, table -> true),
                    row -> new Table(row.getString(1), row.getBoolean(2), row.getBoolean(3), row.getString(4)));
            List<MysqlCatalog.Code> reached = new ArrayList<>(catalog.routines(connection, nextRoutines));
            reached.addAll(catalog.triggers(connection, written));
            nextTables = new HashSet<>();
            nextRoutines = new HashSet<>();
            Set<String> views =
                    found.stream().filter(Table::view).map(Table::name).collect(Collectors.toSet());
            for (MysqlCatalog.Code view : catalog.views(connection, views)) {
                reached.add(view);
                if (written.contains(view.name().toLowerCase(Locale.ROOT))) {
                    for (TableUse base : view.body().tables()) {
                        nextTables.add(new TableUse(base.name(), true));
                    }
                }
            }
            String finding = visitor.finding(written, found, reached);
            if (finding != null) {
                return finding;
            }
            for (MysqlCatalog.Code code : reached) {
                nextTables.addAll(code.body().tables());
                nextRoutines.addAll(code.body().routines());
            }
        }
    }

    private static @Nullable String unsafeAmong(
            Connection connection, Set<String> written, List<Table> found, Set<Held> held) throws SQLException {
        for (Table table : found) {
            if (table.unsafe() && written.contains(table.name())) {
                return table.name();
            }
        }
        // The catalog doesn't list temporary tables, so their engine is unknown.
        for (Held table : held) {
            String name = String.valueOf(table.name()).toLowerCase(Locale.ROOT);
            if (table.kind().equals(MysqlGrammar.TEMPORARY_TABLE)
                    && written.contains(name.substring(name.lastIndexOf('.') + 1))) {
                return "a temporary table";
            }
        }
        return written.contains(TableUse.ANY)
                ? names(connection, UNSAFE_TABLES + MysqlCatalog.NOT_SYSTEM).stream()
                        .findFirst()
                        .orElse(null)
                : null;
    }

    private static Set<String> names(Collection<TableUse> tables, Predicate<TableUse> which) {
        return tables.stream().filter(which).map(TableUse::name).collect(Collectors.toSet());
    }
}
