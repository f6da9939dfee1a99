package dev.rideout.jdbc.dialect.postgresql;

import dev.rideout.jdbc.dialect.Obstacle;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.install.PostgresInstaller;
import dev.rideout.jdbc.install.PostgresRoles;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds out from the catalog what there is of the guard and who controls it, and creates what is missing. */
final class GuardSetup {
    /** Every connection runs this, so it is kept simple. Whom to trust is asked only if a stranger has a hand in the guard. */
    private static final String SURVEY =
            """
            SELECT name, pg_catalog.pg_get_userbyid(owner), pg_catalog.pg_has_role(session_user, owner, 'MEMBER'),
                   pg_catalog.pg_has_role(owner, session_user, 'MEMBER') AND NOT has_triggers, usable
            FROM pg_catalog.pg_namespace n, LATERAL (
                SELECT ''::pg_catalog.name, nspowner, false, pg_catalog.has_schema_privilege(n.oid, 'USAGE')
                UNION ALL
                SELECT relname, relowner, relhastriggers,
                       pg_catalog.has_table_privilege(oid, 'INSERT') AND pg_catalog.has_table_privilege(oid, 'SELECT')
                FROM pg_catalog.pg_class WHERE relnamespace = n.oid AND relname IN (%s)
                UNION ALL
                SELECT proname, proowner, false, pg_catalog.has_function_privilege(oid, 'EXECUTE')
                FROM pg_catalog.pg_proc WHERE pronamespace = n.oid AND proname IN (%s)
            ) part (name, owner, has_triggers, usable)
            WHERE nspname = ?::pg_catalog.name""".formatted(list(GuardObjects.TABLE_NAMES), list(GuardObjects.FUNCTION_NAMES));

    /** Those who can change the guard's code: its owners, and, once it has a trigger, whoever could have put that there. */
    private static final String DISTRUSTED = PostgresRoles.distrustedAmong(
            """
            WITH s AS (SELECT oid, nspowner FROM pg_catalog.pg_namespace WHERE nspname = ?::pg_catalog.name),
                 c AS (SELECT t.oid, relowner FROM pg_catalog.pg_class t JOIN s ON s.oid = relnamespace WHERE relname IN (%s)),
                 g AS (SELECT tgfoid, tgrelid FROM pg_catalog.pg_trigger JOIN c ON c.oid = tgrelid WHERE NOT tgisinternal)
            SELECT nspowner FROM s UNION SELECT relowner FROM c
            UNION SELECT proowner FROM pg_catalog.pg_proc JOIN s ON s.oid = pronamespace WHERE proname IN (%s)
            UNION SELECT p.proowner FROM g JOIN pg_catalog.pg_proc p ON p.oid = g.tgfoid
            UNION SELECT login.oid FROM g JOIN pg_catalog.pg_roles login
                ON login.rolcanlogin AND pg_catalog.has_table_privilege(login.oid, g.tgrelid, 'TRIGGER')""".formatted(list(GuardObjects.TABLE_NAMES), list(GuardObjects.FUNCTION_NAMES)));

    private static final String SCHEMA = "";

    /**
     * The schema, or a table or a function of the guard.
     *
     * @param safe whether it has no trigger, and its owner can become this login anyway
     */
    private record Part(String name, String owner, boolean mayBecomeOwner, boolean safe, boolean usable) {}

    private static String list(String names) {
        return "'" + names.replace("|", "', '") + "'";
    }

    /**
     * @param objects the names of the guard's tables and functions that are there
     * @param owner null if nothing of the guard is there
     * @param distrusted a role that controls the guard or its schema, and that this login can't trust
     */
    record Survey(
            boolean hasSchema,
            List<String> objects,
            @Nullable String owner,
            boolean mayBecomeOwner,
            @Nullable String distrusted,
            boolean mayUse,
            boolean mayInsert) {
        boolean isInstalled() {
            return objects.containsAll(List.of("commit_guard", "guard_format", "mark", "fence", "guard_info"));
        }

        boolean hasAllFunctions() {
            return objects.containsAll(List.of(GuardObjects.FUNCTION_NAMES.split("\\|")));
        }
    }

    private final GuardObjects objects;
    private final Connection connection;
    private final PostgresInstaller installer;

    GuardSetup(GuardObjects objects, Connection connection) {
        this.objects = objects;
        this.connection = connection;
        this.installer = new PostgresInstaller(connection, objects.name(), GuardObjects.TABLE_NAMES);
    }

    Survey survey() throws SQLException {
        List<Part> parts = Queries.list(
                connection,
                SURVEY,
                row -> new Part(
                        row.getString(1), row.getString(2), row.getBoolean(3), row.getBoolean(4), row.getBoolean(5)),
                objects.name());
        List<String> usable =
                parts.stream().filter(Part::usable).map(Part::name).toList();
        Optional<Part> main = parts.stream()
                .filter(part -> part.name().matches(GuardObjects.TABLE_NAMES + "|guard_info"))
                .findFirst();
        List<String> distrusted = parts.stream().allMatch(Part::safe)
                ? List.of()
                : Queries.list(connection, DISTRUSTED, row -> row.getString(1), objects.name());
        return new Survey(
                !parts.isEmpty(),
                parts.stream().map(Part::name).toList(),
                main.map(Part::owner).orElse(null),
                main.map(Part::mayBecomeOwner).orElse(false),
                distrusted.isEmpty() ? null : distrusted.get(0),
                usable.containsAll(List.of(SCHEMA, "mark", "fence", "remembers", "guard_info")),
                usable.contains("commit_guard"));
    }

    void refuseIfDistrusted(Survey survey) throws Obstacle {
        if (survey.distrusted() != null) {
            throw Obstacle.ofRights("The role " + survey.distrusted() + " controls the schema " + objects.name()
                    + " or the guard in it, and could run its own code with this login's rights, which go beyond its own. "
                    + "Connect as that role, or give this login a guard of its own with rideout.guard-schema, or have a "
                    + "superuser take over the schema and the guard's tables and functions.");
        }
    }

    void checkInstallable() throws SQLException {
        refuseIfDistrusted(survey());
        installer.check();
    }

    void installAsGuest() throws SQLException {
        // Looking first spares the lock and the DDL where they would be in vain.
        checkInstallable();
        installer.exclusively(() -> {
            Survey survey = survey();
            refuseIfDistrusted(survey);
            if (!survey.isInstalled()) {
                installer.createAsGuest(() -> create(survey));
            }
        });
    }

    /** Runs none of the code that is there already, so that a superuser can mend another role's guard. */
    boolean install() throws SQLException {
        Survey before = survey();
        if (before.isInstalled() && before.mayUse() && !before.mayBecomeOwner()) {
            return false;
        }
        installer.exclusively(() -> installer.createAsAdministrator(() -> create(survey())));
        return !before.isInstalled();
    }

    void upgrade() throws SQLException {
        Survey survey = survey();
        String owner = survey.owner();
        if (owner != null && survey.isInstalled() && !survey.hasAllFunctions() && survey.mayBecomeOwner()) {
            installer.exclusively(() -> {
                installer.become(owner);
                run(objects.functions());
            });
        }
    }

    private void create(Survey survey) throws SQLException {
        if (survey.owner() != null) {
            installer.become(survey.owner());
        }
        // IF NOT EXISTS still demands the right to create, which the owner of a ready-made schema may lack.
        if (!survey.hasSchema()) {
            run(List.of(objects.createSchema()));
        }
        boolean anew = !survey.objects().containsAll(List.of("commit_guard", "guard_format"));
        if (anew && survey.objects().contains("guard_format")) {
            // The markers alone were dropped, and the old installation would vouch for their absence.
            run(List.of("DROP TABLE " + objects.quoted() + ".guard_format"));
        }
        run(objects.tables());
        run(objects.functions());
        run(anew ? List.of(objects.firstRow()) : List.of());
        run(objects.grants());
    }

    private void run(List<String> statements) throws SQLException {
        for (String sql : statements) {
            Queries.execute(connection, sql);
        }
    }
}
