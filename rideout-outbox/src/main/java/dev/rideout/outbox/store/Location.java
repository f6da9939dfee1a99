package dev.rideout.outbox.store;

import dev.rideout.jdbc.install.MysqlInstaller;
import dev.rideout.outbox.store.Owner.Trait;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where the tables are, or will go, when no schema is named. That is the schema {@code rideout}, but on MariaDB and MySQL,
 * where a schema is a database and so the whole server's, new tables go into the URL's database.
 *
 * @param obstacle why the URL's database can't take new tables, if that is why they go to {@code rideout}
 */
public record Location(String schema, @Nullable String obstacle) {
    private static final Location SHARED = new Location(Schema.DEFAULT, null);

    /** For an application. It changes nothing, and throws if the only tables in sight are another database's. */
    static Location find(Sql sql, Installation installation) throws SQLException {
        String database = database(sql);
        if (database.isEmpty() || database.equals(Schema.DEFAULT)) {
            return SHARED;
        }
        Format format = installation.formats().get(0);
        Optional<Location> existing = existing(sql, format, database);
        if (existing.isPresent()) {
            return existing.get();
        }
        // It may have shared them until now, so new tables could leave its jobs and its inbox's ids behind.
        new Owner(sql.in(Schema.DEFAULT), format.part()).require(Trait.HOME, database);
        String obstacle = obstacle(sql, installation, database);
        return new Location(obstacle == null ? database : Schema.DEFAULT, obstacle);
    }

    /** For an administrator, who installs everything in one place: beside an inbox, if that is all there is. */
    public static Location findForAll(Sql sql, Installation installation) throws SQLException {
        Location outbox = find(sql, installation);
        if (outbox.equals(SHARED) || MessageTables.FORMAT.version(sql.in(outbox.schema())) > 0) {
            return outbox;
        }
        return existing(sql, InboxTable.FORMAT, database(sql)).orElse(outbox);
    }

    /** The URL's database on MariaDB and MySQL. Empty elsewhere, or if it names none. */
    static String database(Sql sql) throws SQLException {
        return sql.dialect() == Dialect.MYSQL ? MysqlInstaller.current(sql.connection()) : "";
    }

    static String howToName(String part) {
        return "The setting is schema(name) on the builder, or rideout." + part + ".schema in Spring"
                + (part.equals("inbox") ? "." : ", database.schema in a relay's file, or --schema.");
    }

    /**
     * Tables that this database's application has claimed come first. Unclaimed ones in {@code rideout} are from a release
     * that always put them there, and that used the URL's database only by name, so they come next.
     */
    private static Optional<Location> existing(Sql sql, Format format, String database) throws SQLException {
        Sql shared = sql.in(Schema.DEFAULT);
        Owner ownerOfShared = new Owner(shared, format.part());
        if (ownerOfShared.is(Trait.HOME, database)) {
            return Optional.of(SHARED);
        }
        boolean hasOwn = Schema.isName(Dialect.MYSQL, database) && format.version(sql.in(database)) > 0;
        boolean claimedOwn = hasOwn && new Owner(sql.in(database), format.part()).has(Trait.HOME);
        if (!claimedOwn && format.version(shared) > 0 && !ownerOfShared.has(Trait.HOME)) {
            return Optional.of(SHARED);
        }
        return hasOwn ? Optional.of(new Location(database, null)) : Optional.empty();
    }

    private static @Nullable String obstacle(Sql sql, Installation installation, String database) throws SQLException {
        if (!Schema.isName(Dialect.MYSQL, database)) {
            return "The name of the database " + database + " has more than letters, digits, _ and -. Name another as"
                    + " the schema.";
        }
        Sql own = sql.in(database);
        Optional<String> taken = installation.foreignTable(own);
        if (taken.isPresent()) {
            return "The database " + database + " has a table " + taken.get() + " that isn't Rideout's. Name another"
                    + " database as the schema.";
        }
        // Flyway takes a database with any table in it for one that is in use, and fails or skips a migration.
        if (own.tables().stream().allMatch(Location::isGuards)) {
            return "The database " + database + " is empty, and tables that come before the application's would mislead"
                    + " migration tools. Create the application's tables first, or name " + database
                    + " as the schema.";
        }
        return null;
    }

    /** Whether the schema has tables other than Rideout's. */
    static boolean holdsApplication(Sql sql) throws SQLException {
        List<String> tables = sql.tables();
        return tables.stream().anyMatch(table -> !isGuards(table) && !table.matches(Installation.TABLES));
    }

    private static boolean isGuards(String table) {
        return table.startsWith("rideout_");
    }
}
