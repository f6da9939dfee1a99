package dev.rideout.jdbc.install;

import dev.rideout.jdbc.dialect.Obstacle;
import dev.rideout.jdbc.dialect.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Creates tables of Rideout's in one schema of a PostgreSQL database.
 *
 * @param connection in autocommit
 * @param schema a plain name
 * @param tables a regular expression for their names
 */
public record PostgresInstaller(Connection connection, String schema, String tables) {
    private static final int LOCK = 0x52696465;
    private static final int ATTEMPTS = 3;

    /** Runs work in one transaction, after any other installer of these tables. Its settings end with that transaction. */
    public void exclusively(Steps steps) throws SQLException {
        for (int attempt = 1; ; attempt++) {
            try {
                Queries.inTransaction(connection, () -> {
                    // A later commit that waits for the standby waits for this one too, since the log is sent in order.
                    Queries.execute(connection, """
                            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
                            SET LOCAL lock_timeout = '5s'; SET LOCAL synchronous_commit = local;
                            SET LOCAL client_min_messages = error; SET LOCAL search_path = pg_catalog, pg_temp""");
                    Queries.execute(
                            connection, "SELECT pg_advisory_xact_lock(?, ?)", LOCK, (schema + tables).hashCode());
                    steps.run();
                    return true;
                });
                return;
            } catch (SQLException e) {
                // The installer of other tables may have created the schema at the same moment.
                if (attempt == ATTEMPTS || !Set.of("23505", "42P06").contains(String.valueOf(e.getSQLState()))) {
                    throw e;
                }
            }
        }
    }

    /** Throws unless the tables can be created unasked, and returns the role that is to own them. It changes nothing. */
    public String check() throws SQLException {
        if (Queries.test(connection, "SELECT pg_catalog.current_setting('transaction_read_only')::boolean")) {
            throw Obstacle.passing(
                    "This connection is read-only. Connect to the primary, with a login that may write.", "25006");
        }
        String owner = owner().orElseThrow(() -> Obstacle.ofRights(
                "This login owns neither the database nor the application's tables, or their owner may not create "
                        + "objects in the schema " + schema + ". " + Obstacle.ASK_ADMINISTRATOR));
        refuseIfAny(names("SELECT pubname FROM pg_catalog.pg_publication WHERE puballtables"));
        return owner;
    }

    /** Whoever owns those of the tables that are there, or else a role that will last. The login must be able to become it. */
    private Optional<String> owner() throws SQLException {
        List<String> present = names("""
                SELECT pg_catalog.pg_get_userbyid(c.relowner)
                FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                WHERE n.nspname = ?::pg_catalog.name AND c.relname ~ ?::pg_catalog.text
                  AND pg_catalog.pg_has_role(session_user, c.relowner, 'MEMBER') LIMIT 1""", schema, pattern());
        return present.isEmpty() ? PostgresRoles.lastingOwner(connection, schema) : Optional.of(present.get(0));
    }

    /** Within {@link #exclusively}, creates the tables unasked, or throws an {@link Obstacle}. */
    public void createAsGuest(Steps steps) throws SQLException {
        become(check());
        // A publication can also take in a whole schema, and an event trigger can add each new table to one.
        String published = "SELECT pubname FROM pg_publication_tables WHERE schemaname = ? AND tablename ~ ?";
        List<String> before = names(published, schema, pattern());
        steps.run();
        List<String> added = names(published, schema, pattern());
        before.forEach(added::remove);
        refuseIfAny(added);
        shareWithOwners();
    }

    /** Within {@link #exclusively}, creates the tables at an administrator's wish. */
    public void createAsAdministrator(Steps steps) throws SQLException {
        Optional<String> owner = owner();
        if (owner.isPresent()) {
            become(owner.get());
        }
        steps.run();
        shareWithOwners();
    }

    /** Within {@link #exclusively}, acts as this role from now on. */
    public void become(String role) throws SQLException {
        Queries.execute(connection, "SELECT set_config('role', ?, true)", role);
    }

    /**
     * One by one, since the connection may be from the application's pool. After dynamic SQL in a block, Rideout's driver
     * could no longer vouch for its settings, and would not recover it.
     */
    private void shareWithOwners() throws SQLException {
        for (String statement : names(PostgresRoles.sharingStatements(schema, tables))) {
            Queries.execute(connection, statement);
        }
    }

    private String pattern() {
        return "^(" + tables + ")$";
    }

    private List<String> names(String query, Object... parameters) throws SQLException {
        return Queries.list(connection, query, row -> row.getString(1), parameters);
    }

    private static void refuseIfAny(List<String> publications) throws Obstacle {
        if (!publications.isEmpty()) {
            throw Obstacle.ofHarm("The publication " + publications.get(0) + " would take in the new tables, and a "
                    + "subscriber that lacks them would stop. Have an administrator run \"rideout schema --apply\" on each "
                    + "subscriber, then on this database, and then ALTER SUBSCRIPTION ... REFRESH PUBLICATION WITH "
                    + "(copy_data = false) on each subscriber.");
        }
    }
}
