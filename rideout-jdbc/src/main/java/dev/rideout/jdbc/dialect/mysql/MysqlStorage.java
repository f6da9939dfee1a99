package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Held;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.dialect.Storage;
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
    private static final String NO_ROLLBACK = "table_type NOT IN ('VIEW', 'SEQUENCE') AND engine NOT IN"
            + " (SELECT engine FROM information_schema.engines WHERE transactions = 'YES')";

    private static final String TABLES = "SELECT LOWER(table_name), table_type = 'VIEW', " + NO_ROLLBACK
            + " FROM information_schema.tables WHERE table_schema " + MysqlCatalog.NOT_SYSTEM
            + " AND LOWER(table_name) IN";

    private static final String UNSAFE_TABLES =
            "SELECT LOWER(table_name) FROM information_schema.tables WHERE " + NO_ROLLBACK + " AND table_schema ";

    private static final String INDIRECT_WRITERS = """
            SELECT LOWER(event_object_table) FROM information_schema.triggers WHERE event_object_schema = DATABASE()
            UNION SELECT LOWER(table_name) FROM information_schema.views WHERE table_schema = DATABASE()
            UNION SELECT LOWER(routine_name) FROM information_schema.routines WHERE routine_schema = DATABASE()""";

    private final MysqlCatalog catalog;
    private volatile Set<String> suspects = Set.of();

    private record Table(String name, boolean view, boolean unsafe) {}

    MysqlStorage(MysqlCatalog catalog) {
        this.catalog = catalog;
    }

    @Override
    public void survey(Connection connection) throws SQLException {
        Set<String> found = new HashSet<>(names(connection, UNSAFE_TABLES + "= DATABASE()"));
        if (!found.isEmpty()) {
            found.addAll(names(connection, INDIRECT_WRITERS));
            found.add(TableUse.ANY);
        }
        suspects = Set.copyOf(found);
    }

    private static List<String> names(Connection connection, String sql) throws SQLException {
        return Queries.list(connection, sql + MysqlCatalog.ALL_ROWS, row -> row.getString(1));
    }

    @Override
    public boolean suspects(Set<TableUse> tables, Set<String> routines) {
        Set<String> known = suspects;
        return tables.stream().anyMatch(table -> table.written() && known.contains(table.name()))
                || routines.stream().anyMatch(routine -> known.contains(routine.toLowerCase(Locale.ROOT)));
    }

    @Override
    public @Nullable String irreversible(
            Connection connection, Set<TableUse> tables, Set<String> routines, Set<Held> held) throws SQLException {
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
                    row -> new Table(row.getString(1), row.getBoolean(2), row.getBoolean(3)));
            String unsafe = unsafeAmong(connection, written, found, held);
            if (unsafe != null) {
                return "it may have written to " + unsafe + ", where no rollback undoes a write";
            }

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
            for (MysqlCatalog.Code code : reached) {
                if (code.body().has(Trait.IRREVERSIBLE)) {
                    return code.name() + " has effects that no rollback undoes";
                }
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
