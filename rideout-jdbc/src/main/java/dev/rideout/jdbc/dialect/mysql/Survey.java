package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.sql.Effect;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.TableUse;
import dev.rideout.jdbc.sql.Trait;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;

/** What the catalog last said of where a rollback undoes a write, for when the server can't be asked. */
final class Survey {
    private static final String TABLES = "SELECT LOWER(table_schema), LOWER(table_name), " + MysqlStorage.NO_ROLLBACK
            + " FROM information_schema.tables WHERE table_schema " + MysqlCatalog.NOT_SYSTEM + MysqlCatalog.ALL_ROWS;

    private static final String TRIGGERED =
            "SELECT LOWER(event_object_table) FROM information_schema.triggers WHERE event_object_schema "
                    + MysqlCatalog.NOT_SYSTEM;

    private static final String VIEWS_AND_ROUTINES = """
            SELECT LOWER(table_name) FROM information_schema.views WHERE table_schema %1$s
            UNION SELECT LOWER(routine_name) FROM information_schema.routines WHERE routine_schema %1$s""".formatted(MysqlCatalog.NOT_SYSTEM);

    private static final Pattern DEFINES = Pattern.compile("(?i)\\b(create|alter|rename)\\b");
    private static final int MAX_SOUGHT = 1024;

    /** After a survey slower than this, statements ask for no other until many times as long has passed. */
    private static final Duration SLOW = Duration.ofSeconds(1);

    private static final int REST_FACTOR = 20;

    private final MysqlCatalog catalog;
    private final AtomicLong version = new AtomicLong();

    /** Targets that a survey was taken for. One that it didn't find, such as a temporary table, gets no second. */
    private final Set<String> sought = ConcurrentHashMap.newKeySet();

    private volatile Findings last = new Findings(Set.of(), Set.of(), 0);
    private volatile long restUntilNanos = System.nanoTime();

    /** @param known every table and view, with and without its database */
    private record Findings(Set<String> known, Set<String> suspects, long version) {}

    private record Table(String database, String name, boolean unsafe) {}

    Survey(MysqlCatalog catalog) {
        this.catalog = catalog;
    }

    void take(Connection connection) throws SQLException {
        long start = System.nanoTime();
        try {
            last = read(connection, version.get());
        } catch (SQLException e) {
            sought.clear();
            throw e;
        } finally {
            long took = System.nanoTime() - start;
            restUntilNanos = start + (took > SLOW.toNanos() ? took * REST_FACTOR : 0);
        }
    }

    private Findings read(Connection connection, long asOf) throws SQLException {
        Set<String> known = new HashSet<>();
        Set<String> suspects = new HashSet<>();
        for (Table table : Queries.list(
                connection, TABLES, row -> new Table(row.getString(1), row.getString(2), row.getBoolean(3)))) {
            known.add(table.name());
            known.add(table.database() + "." + table.name());
            if (table.unsafe()) {
                suspects.add(table.name());
            }
        }
        Set<String> triggered = new HashSet<>(MysqlStorage.names(connection, TRIGGERED));
        if (!suspects.isEmpty()
                || catalog.triggers(connection, triggered).stream()
                        .anyMatch(trigger ->
                                !known.containsAll(targets(trigger.body().tables())))) {
            suspects.addAll(triggered);
            suspects.addAll(MysqlStorage.names(connection, VIEWS_AND_ROUTINES));
            suspects.add(TableUse.ANY);
        }
        return new Findings(known, suspects, asOf);
    }

    static List<String> targets(Set<TableUse> tables) {
        return tables.stream().map(TableUse::target).filter(Objects::nonNull).toList();
    }

    void ran(SqlProfile profile) {
        // A batch of plain statements has no text of its own.
        if (profile.effect() == Effect.MAY_COMMIT
                && (profile.sql().isEmpty() || DEFINES.matcher(profile.sql()).find())) {
            version.incrementAndGet();
            sought.clear();
        }
    }

    long version() {
        return version.get();
    }

    boolean isDueFor(SqlProfile profile) {
        // A survey would overwrite the row counts that such a statement asks for.
        if (profile.effect() != Effect.WRITE
                || profile.has(Trait.RECALLS_OUTCOME)
                || System.nanoTime() - restUntilNanos < 0) {
            return false;
        }
        Findings findings = last;
        boolean due = findings.version() != version.get();
        for (TableUse table : profile.tables()) {
            String target = table.target();
            due |= target != null
                    && !findings.known().contains(target)
                    && sought.size() < MAX_SOUGHT
                    && sought.add(target);
        }
        return due;
    }

    boolean suspects(Set<TableUse> tables, Set<String> routines) {
        Findings findings = last;
        boolean stale = findings.version() != version.get();
        return !findings.known().containsAll(targets(tables))
                || tables.stream()
                        .anyMatch(table ->
                                table.written() && (stale || findings.suspects().contains(table.name())))
                || routines.stream()
                        .anyMatch(routine -> stale || findings.suspects().contains(routine.toLowerCase(Locale.ROOT)));
    }
}
