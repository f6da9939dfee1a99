package dev.rideout.jdbc.dialect.postgresql;

import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Marker;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.dialect.Ticket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.sql.SQLWarning;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.PSQLWarning;
import org.postgresql.util.ServerErrorMessage;

/**
 * The guard on PostgreSQL. Roles other than its owner reach its tables only through SECURITY DEFINER functions, so it
 * works under any role, and no role can list another's ids.
 */
final class PostgresGuard implements Guard {
    private static final String STALE_TICKET = "RD001";
    private static final long INSTALL_LOCK = 0x526964656f7574L;
    private static final String DEFINER = "SECURITY DEFINER SET search_path = pg_catalog, pg_temp";
    private static final String NOW = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint";

    private static final List<String> SCHEMA = List.of(
            "CREATE SCHEMA IF NOT EXISTS {schema}",
            """
            CREATE TABLE IF NOT EXISTS {schema}.commit_guard (
                connection_id uuid NOT NULL,
                seq bigint NOT NULL,
                issued_ms bigint NOT NULL,
                committed boolean NOT NULL,
                PRIMARY KEY (connection_id, seq))""",
            """
            CREATE TABLE IF NOT EXISTS {schema}.guard_format (
                only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
                version integer NOT NULL,
                installation text NOT NULL,
                complete_since_ms bigint NOT NULL,
                swept_ms bigint NOT NULL)""",
            """
            INSERT INTO {schema}.guard_format
                VALUES (true, {format}, left(md5(random()::text || clock_timestamp()::text), 12), {now}, {now})
                ON CONFLICT DO NOTHING""",
            """
            CREATE OR REPLACE FUNCTION {schema}.mark(uuid, bigint, bigint, boolean) RETURNS boolean
            LANGUAGE plpgsql {definer} AS $$
            BEGIN
                IF current_setting('transaction_read_only')::boolean
                        OR NOT ($4 OR txid_current_if_assigned() IS NOT NULL) THEN
                    RETURN false;
                END IF;
                INSERT INTO {schema}.commit_guard AS g VALUES ($1, $2, $3, true)
                    ON CONFLICT (connection_id, seq) DO UPDATE SET committed = true WHERE g.committed;
                IF NOT FOUND OR {now} > $3 + {window} THEN
                    RAISE 'this commit arrived too late' USING ERRCODE = '{stale}';
                END IF;
                RETURN true;
            END $$""",
            """
            CREATE OR REPLACE FUNCTION {schema}.fence(uuid, bigint, bigint) RETURNS boolean
            LANGUAGE plpgsql {definer} AS $$
            DECLARE
                landed boolean;
            BEGIN
                INSERT INTO {schema}.commit_guard AS g VALUES ($1, $2, $3, false)
                    ON CONFLICT (connection_id, seq) DO UPDATE SET committed = g.committed
                    RETURNING g.committed INTO landed;
                IF NOT landed AND $3 < (SELECT complete_since_ms FROM {schema}.guard_format) THEN
                    RETURN NULL;
                END IF;
                RETURN landed;
            END $$""",
            """
            CREATE OR REPLACE FUNCTION {schema}.remembers(uuid, bigint, bigint) RETURNS boolean
            LANGUAGE sql STABLE {definer} AS $$
                SELECT $3 < complete_since_ms OR EXISTS (
                    SELECT FROM {schema}.commit_guard WHERE connection_id = $1 AND seq >= $2 AND committed)
                FROM {schema}.guard_format
            $$""",
            """
            CREATE OR REPLACE FUNCTION {schema}.sweep() RETURNS void
            LANGUAGE plpgsql {definer} AS $$
            DECLARE
                horizon bigint := {now} - {retention};
            BEGIN
                PERFORM FROM {schema}.guard_format FOR UPDATE SKIP LOCKED;
                IF NOT FOUND THEN
                    RETURN;
                END IF;
                UPDATE {schema}.guard_format
                    SET complete_since_ms = greatest(complete_since_ms, horizon), swept_ms = {now} WHERE only_row;
                DELETE FROM {schema}.commit_guard g
                    USING (SELECT connection_id, max(seq) AS seq FROM {schema}.commit_guard
                           WHERE committed GROUP BY 1 HAVING count(*) > 1) latest
                    WHERE g.connection_id = latest.connection_id AND g.seq < latest.seq AND g.committed;
                DELETE FROM {schema}.commit_guard WHERE issued_ms < horizon;
            END $$""",
            """
            CREATE OR REPLACE FUNCTION {schema}.guard_info(OUT integer, OUT text, OUT bigint)
            LANGUAGE sql STABLE {definer} AS $$
                SELECT version, installation, swept_ms FROM {schema}.guard_format
            $$""",
            // An unlogged table is emptied by a crash, and on a standby: just when a sequence may repeat itself.
            """
            CREATE UNLOGGED TABLE IF NOT EXISTS {schema}.counter_epoch (
                only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
                epoch text NOT NULL)""",
            """
            CREATE OR REPLACE FUNCTION {schema}.current_epoch() RETURNS text
            LANGUAGE sql {definer} AS $$
                INSERT INTO {schema}.counter_epoch SELECT true, md5(random()::text || clock_timestamp()::text)
                    WHERE NOT EXISTS (SELECT FROM {schema}.counter_epoch) ON CONFLICT DO NOTHING;
                SELECT epoch FROM {schema}.counter_epoch
            $$""",
            "GRANT USAGE ON SCHEMA {schema} TO PUBLIC",
            """
            GRANT EXECUTE ON FUNCTION {schema}.mark, {schema}.fence, {schema}.remembers, {schema}.sweep,
                {schema}.guard_info, {schema}.current_epoch TO PUBLIC""");

    private final String name;
    private final String schema;
    private volatile boolean hasTableRights;
    private volatile boolean insertWasRefused;

    PostgresGuard(String name) {
        this.name = name;
        this.schema = name.equals(DEFAULT_SCHEMA) ? name : '"' + name + '"';
    }

    @Override
    public List<String> schema() {
        return SCHEMA.stream()
                .map(sql -> sql.replace("{schema}", schema)
                        .replace("{definer}", DEFINER)
                        .replace("{now}", NOW)
                        .replace("{stale}", STALE_TICKET)
                        .replace("{format}", Integer.toString(FORMAT))
                        .replace("{window}", Long.toString(COMMIT_WINDOW.toMillis()))
                        .replace("{retention}", Long.toString(RETENTION.toMillis())))
                .toList();
    }

    @Override
    public @Nullable Installation find(Connection connection) throws SQLException {
        if (!installed(connection)) {
            return null;
        }
        return Queries.one(
                connection,
                "SELECT i.*, has_table_privilege(t, 'INSERT') AND has_table_privilege(t, 'SELECT') FROM " + schema
                        + ".guard_info() i, to_regclass(?) t",
                row -> {
                    hasTableRights = row.getBoolean(4);
                    return Installation.of(row.getInt(1), row.getString(2), row.getLong(3));
                },
                schema + ".commit_guard");
    }

    private boolean installed(Connection connection) throws SQLException {
        return Queries.test(connection, """
                SELECT EXISTS (SELECT FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
                               WHERE n.nspname = ? AND p.proname = 'guard_info')""", name);
    }

    @Override
    public void install(Connection connection) throws SQLException {
        writing(connection, () -> {
            Queries.execute(connection, "SELECT pg_catalog.pg_advisory_xact_lock(" + INSTALL_LOCK + ")");
            if (installed(connection)) {
                return false;
            }
            // IF NOT EXISTS still demands the right to create, which the owner of a ready-made schema may lack.
            boolean hasSchema = Queries.test(
                    connection, "SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = ?)", name);
            for (String sql : schema().subList(hasSchema ? 1 : 0, SCHEMA.size())) {
                Queries.execute(connection, sql);
            }
            return true;
        });
    }

    @Override
    public Marker marker(Connection connection, Site site) {
        return new PostgresMarker(this, connection, site.pooled());
    }

    String quoted() {
        return schema;
    }

    String markSql() {
        return "SELECT " + schema + ".mark(?, ?, ?, ?)";
    }

    /** Whether this user can write a marker without the function. */
    boolean mayInsert() {
        return hasTableRights && !insertWasRefused;
    }

    void stopInserting() {
        insertWasRefused = true;
    }

    /** A right was revoked, or a trigger changed the role or the mode. A deferred trigger's own error has a context. */
    static boolean refusedInsert(SQLException failure) {
        ServerErrorMessage message = serverMessage(failure);
        return message != null
                && message.getWhere() == null
                && Set.of("42501", "25006").contains(failure.getSQLState());
    }

    static @Nullable ServerErrorMessage serverMessage(@Nullable Throwable failure) {
        return failure instanceof PSQLException own ? own.getServerErrorMessage() : null;
    }

    /** A cancelled wait for the standby is reported as success, with a warning that has no code of its own. */
    static boolean standbyWaitWasCut(@Nullable SQLWarning first) {
        return Stream.iterate(first, warning -> warning != null, SQLWarning::getNextWarning)
                .anyMatch(warning -> {
                    ServerErrorMessage message =
                            warning instanceof PSQLWarning own ? own.getServerErrorMessage() : null;
                    return message != null && "SyncRepWaitForLSN".equals(message.getRoutine());
                });
    }

    @Override
    public void mark(Connection connection, Ticket ticket, boolean wrote) throws SQLException {
        Queries.execute(connection, markSql(), ticket.connection(), ticket.sequence(), ticket.issuedMillis(), wrote);
    }

    @Override
    public String counterEpoch(Connection connection, Backend backend) throws SQLException {
        return Queries.one(connection, "SELECT concat(" + schema + ".current_epoch())", row -> row.getString(1));
    }

    @Override
    public boolean detectsWrites() {
        return true;
    }

    @Override
    public boolean isOwnFailure(SQLException failure) {
        ServerErrorMessage message = serverMessage(failure);
        // The same codes from a deferred trigger come with that trigger as their context, and no position in our SQL.
        boolean ours = message != null
                && (message.getPosition() > 0
                        || String.valueOf(message.getWhere()).contains(".mark(uuid,"));
        return STALE_TICKET.equals(failure.getSQLState())
                || refusedInsert(failure)
                || (ours && Set.of("3F000", "42883", "42P01", "42501").contains(failure.getSQLState()));
    }

    @Override
    public Verdict fence(Connection connection, Ticket ticket) throws SQLException {
        connection.clearWarnings();
        Verdict verdict = writing(
                connection,
                () -> Queries.one(
                        connection,
                        "SELECT " + schema + ".fence(?, ?, ?)",
                        row -> row.getBoolean(1)
                                ? Verdict.COMMITTED
                                : row.wasNull() ? Verdict.FORGOTTEN : Verdict.FENCED,
                        ticket.connection(),
                        ticket.sequence(),
                        ticket.issuedMillis()));
        if (standbyWaitWasCut(connection.getWarnings())) {
            throw new SQLTransientException("The wait for the synchronous standby was cancelled.", "57014");
        }
        return verdict;
    }

    @Override
    public boolean remembers(Connection connection, Ticket ticket) throws SQLException {
        return Queries.test(
                connection,
                "SELECT " + schema + ".remembers(?, ?, ?)",
                ticket.connection(),
                ticket.sequence(),
                ticket.issuedMillis());
    }

    @Override
    public void sweep(Connection connection) throws SQLException {
        writing(connection, () -> {
            Queries.execute(connection, "SELECT " + schema + ".sweep()");
            return true;
        });
    }

    /** Runs work at READ COMMITTED and able to write, whatever the role's defaults are. */
    private static <T> T writing(Connection connection, Queries.Work<T> work) throws SQLException {
        return Queries.inTransaction(connection, () -> {
            Queries.execute(connection, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE");
            return work.run();
        });
    }
}
