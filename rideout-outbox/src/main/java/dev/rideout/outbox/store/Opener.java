package dev.rideout.outbox.store;

import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Owner.Trait;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Opens an outbox's or an inbox's tables for an application: finds them, installs them, and sees that they are its own.
 *
 * @param schema if one is named, it is used whoever else does: that is how tables are shared
 * @param application its name, if it has one
 */
public record Opener(
        Installation installation,
        @Nullable String schema,
        @Nullable String application) {
    /** A login that has no tables in its current schema and can make none, such as a relay's, isn't at home there. */
    private static final String POSTGRESQL_HOME = """
            SELECT nspname FROM pg_catalog.pg_namespace n WHERE nspname = pg_catalog.current_schema()
                AND (pg_catalog.has_schema_privilege(n.oid, 'CREATE')
                    OR EXISTS (SELECT FROM pg_catalog.pg_class WHERE relnamespace = n.oid AND relkind IN ('r', 'p')))""";

    public Store open(ConnectionSource connections) throws SQLException {
        Store first = Store.open(connections, schema == null ? Schema.DEFAULT : schema);
        Location location =
                schema != null ? new Location(schema, null) : first.autocommit(sql -> Location.find(sql, installation));
        Store store =
                first.with(new Schema(first.schema().dialect(), location.schema(), first.autocommit(Encoding::of)));
        if (schema != null) {
            installation.asGuest(store);
            return store;
        }
        Map<Trait, String> traits = store.autocommit(this::traits);
        // Checked before the installation too, since a stranger must not migrate the owner's tables.
        forEach(store, traits, Owner::require);
        install(store, location);
        forEach(store, traits, Owner::claim);
        return store;
    }

    private void install(Store store, Location location) throws SQLException {
        try {
            installation.asGuest(store);
        } catch (SQLException e) {
            if (location.obstacle() == null || Outcome.of(e) instanceof Outcome.Unavailable) {
                throw e;
            }
            throw new SQLNonTransientException(
                    location.obstacle() + " " + Location.howToName(part()) + "\n" + e.getMessage(),
                    e.getSQLState(),
                    e.getErrorCode(),
                    e);
        }
    }

    private Map<Trait, String> traits(Sql sql) throws SQLException {
        Map<Trait, String> traits = new EnumMap<>(Trait.class);
        String home = home(sql);
        if (!home.isEmpty()) {
            traits.put(Trait.HOME, home);
        }
        if (application != null) {
            traits.put(Trait.NAME, application);
        }
        return traits;
    }

    /** Empty if it says nothing about the application. */
    private static String home(Sql sql) throws SQLException {
        String home = switch (sql.dialect()) {
            case POSTGRESQL -> sql.text(POSTGRESQL_HOME);
            case MYSQL -> Location.database(sql);
            case H2 -> sql.text("SELECT LOWER(CURRENT_SCHEMA)");
        };
        if (!home.equals(sql.schema().name())) {
            return home;
        }
        // Tables in the application's own database stay its own when that is copied or renamed. But a relay's URL may
        // name
        // "rideout" only because that is where they are.
        boolean own =
                sql.dialect() == Dialect.MYSQL && (!home.equals(Schema.DEFAULT) || Location.holdsApplication(sql));
        return own ? Owner.HERE : "";
    }

    private interface Step {
        void take(Owner owner, Trait trait, String value) throws SQLException;
    }

    private void forEach(Store store, Map<Trait, String> traits, Step step) throws SQLException {
        Installation.untilDone(store, sql -> {
            for (Map.Entry<Trait, String> trait : traits.entrySet()) {
                step.take(new Owner(sql, part()), trait.getKey(), trait.getValue());
            }
            return true;
        });
    }

    private String part() {
        return installation.formats().get(0).part();
    }
}
