package dev.rideout.jdbc.install;

import dev.rideout.jdbc.dialect.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Which PostgreSQL roles a login can trust, and which of them should own what it creates. Whoever owns a table or a function
 * can run code in every session that uses it, with that session's rights.
 *
 * <p>Every function is named with its schema, so that none of another role's is picked in its place.
 */
public final class PostgresRoles {
    private static final String DATABASE_OWNER =
            "(SELECT datdba FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())";

    /** The owners of the application's tables. Superusers are left out, since everyone trusts them. */
    private static final String TABLE_OWNERS = """
            SELECT DISTINCT t.relowner FROM pg_catalog.pg_class t JOIN pg_catalog.pg_roles o ON o.oid = t.relowner
            WHERE t.relkind IN ('r', 'p') AND t.relpersistence <> 't' AND NOT o.rolsuper
              AND t.relname NOT IN ('commit_guard', 'guard_format', 'counter_epoch')
              AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d WHERE d.classid = t.tableoid AND d.objid = t.oid
                              AND d.deptype = 'e')""";

    /** Whether the role {@code r} owns every table that the login uses, and so can run code in its sessions anyway. */
    private static final String OWNS_THE_TABLES = """
            coalesce((SELECT pg_catalog.bool_and(pg_catalog.pg_has_role(r.oid, used.relowner, 'MEMBER')) FROM (%s
                AND (pg_catalog.pg_has_role(session_user, t.relowner, 'MEMBER')
                     OR pg_catalog.has_table_privilege(session_user, t.oid, 'SELECT, INSERT, UPDATE, DELETE'))) used), false)""".formatted(TABLE_OWNERS);

    /**
     * Whether the login can trust the role {@code r}: it can become the login, or it administers the login's tables and
     * the login has no power over the server that it lacks.
     */
    private static final String TRUSTED = """
            CASE WHEN pg_catalog.pg_has_role(r.oid, session_user, 'MEMBER') THEN true
                 WHEN EXISTS (SELECT FROM pg_catalog.pg_roles power
                              WHERE (power.rolsuper OR power.rolcreaterole OR power.rolreplication OR power.rolname IN
                                     ('pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files'))
                                AND pg_catalog.pg_has_role(session_user, power.oid, 'MEMBER')
                                AND NOT pg_catalog.pg_has_role(r.oid, power.oid, 'MEMBER')) THEN false
                 WHEN r.rolcreaterole OR pg_catalog.pg_has_role(r.oid, %s, 'MEMBER') THEN true
                 ELSE %s END""".formatted(DATABASE_OWNER, OWNS_THE_TABLES);

    /** The role with oid 10 is the cluster's first superuser, which can't be dropped. */
    private static final String LASTING_OWNER = """
            SELECT r.rolname FROM (
                SELECT %1$s, 1 UNION ALL SELECT 10::pg_catalog.oid, 2 UNION ALL SELECT relowner, 3 FROM (%2$s) owners
                UNION ALL SELECT nspowner, 4 FROM pg_catalog.pg_namespace WHERE nspname = ?::pg_catalog.name
            ) candidate (id, choice) JOIN pg_catalog.pg_roles r ON r.oid = candidate.id
            WHERE CASE WHEN NOT pg_catalog.pg_has_role(session_user, r.oid, 'MEMBER') THEN false
                       WHEN candidate.choice = 3 AND NOT %3$s THEN false
                       ELSE %4$s END
              AND coalesce((SELECT pg_catalog.has_schema_privilege(r.oid, oid, 'CREATE') FROM pg_catalog.pg_namespace
                            WHERE nspname = ?::pg_catalog.name),
                           pg_catalog.has_database_privilege(r.oid, pg_catalog.current_database(), 'CREATE'))
            ORDER BY candidate.choice LIMIT 1""".formatted(DATABASE_OWNER, TABLE_OWNERS, OWNS_THE_TABLES, TRUSTED);

    private PostgresRoles() {}

    /**
     * A query for the name of one role that the login can't trust, if there is any.
     *
     * @param roles a query for the roles' oids
     */
    public static String distrustedAmong(String roles) {
        // The schema "public" belongs to a role that stands for the database's owner.
        return """
                SELECT r.rolname FROM (%s) given (id) JOIN pg_catalog.pg_roles r ON r.oid = CASE
                    WHEN pg_catalog.pg_get_userbyid(given.id) = 'pg_database_owner' THEN %s ELSE given.id END
                WHERE NOT %s LIMIT 1""".formatted(roles, DATABASE_OWNER, TRUSTED);
    }

    /**
     * The role that should own new objects in a schema: one that outlasts this login, that the login can become and trust,
     * and that may create them. The database's owner comes first, then the owner of the tables, then that of the schema.
     */
    static Optional<String> lastingOwner(Connection connection, String schema) throws SQLException {
        List<String> found = Queries.list(connection, LASTING_OWNER, row -> row.getString(1), schema, schema);
        return found.stream().findFirst();
    }

    /** One statement that runs all of {@link #sharingStatements}, for a script. */
    public static String shareWithOwners(String schema, String tables) {
        return """
                DO $$
                DECLARE
                    step text;
                BEGIN
                    FOR step IN
                %s
                    LOOP
                        EXECUTE step;
                    END LOOP;
                END $$""".formatted(sharingStatements(schema, tables).indent(8).stripTrailing());
    }

    /**
     * A query for the statements that let those who own the database or its tables dump and empty some tables of Rideout's,
     * and that take back any right to put a trigger on them, which default privileges may have given.
     *
     * @param schema a plain name
     * @param tables a regular expression with no quote in it
     */
    static String sharingStatements(String schema, String tables) {
        return """
                WITH own AS (
                    SELECT c.oid, c.relowner, c.relacl, c.relkind, n.nspowner FROM pg_catalog.pg_class c
                    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                    WHERE n.nspname = '%1$s' AND c.relkind IN ('r', 'S') AND c.relname ~ '^(%2$s)$'
                      AND pg_catalog.pg_has_role(c.relowner, 'USAGE')
                ), shared AS (
                    SELECT own.*, other.rolname FROM own JOIN pg_catalog.pg_roles other
                    ON NOT other.rolsuper AND other.oid <> own.relowner AND other.oid IN (%3$s,
                        (SELECT pg_catalog.min(relowner) FROM (
                %4$s
                              AND t.relnamespace <> '"%1$s"'::regnamespace) owners
                         HAVING pg_catalog.count(*) = 1))
                )
                SELECT pg_catalog.format('REVOKE TRIGGER ON %%s FROM %%I CASCADE', own.oid::regclass,
                    CASE grantee WHEN 0 THEN 'public' ELSE pg_catalog.pg_get_userbyid(grantee) END)
                FROM own, pg_catalog.aclexplode(own.relacl) WHERE privilege_type = 'TRIGGER' AND grantee <> own.relowner
                UNION SELECT pg_catalog.format('GRANT %%s ON %%s TO %%I',
                    CASE relkind WHEN 'S' THEN 'SELECT' ELSE 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE' END,
                    oid::regclass, rolname)
                FROM shared
                UNION SELECT pg_catalog.format('GRANT USAGE, CREATE ON SCHEMA "%1$s" TO %%I', rolname)
                FROM shared WHERE pg_catalog.pg_has_role(nspowner, 'USAGE')""".formatted(
                        schema, tables, DATABASE_OWNER, TABLE_OWNERS.indent(12).stripTrailing());
    }
}
