package dev.rideout.jdbc.dialect.postgresql;

import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.install.PostgresRoles;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The SQL that defines the guard's tables and functions in one schema. */
record GuardObjects(String name) {
    static final String STALE_TICKET = "RD001";

    /** A regular expression for the tables' names. */
    static final String TABLE_NAMES = "commit_guard|guard_format|counter_epoch";

    /** A regular expression for the functions' names. */
    static final String FUNCTION_NAMES = "mark|fence|remembers|sweep|sweep_batch|renew|guard_info|current_epoch";

    private static final String DEFINER = "SECURITY DEFINER SET search_path = pg_catalog, pg_temp";
    private static final String NOW = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint";

    /** A server in FIPS mode refuses md5. */
    private static final String RANDOM = "encode(sha256(concat(random(), clock_timestamp())::bytea), 'hex')";

    private static final List<String> TABLES = List.of(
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
            // An unlogged table is emptied by a crash, and on a standby: just when a sequence may repeat itself.
            """
            CREATE UNLOGGED TABLE IF NOT EXISTS {schema}.counter_epoch (
                only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
                epoch text NOT NULL)""");

    private static final List<String> FUNCTIONS = List.of("""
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
            END $$""", """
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
            END $$""", """
            CREATE OR REPLACE FUNCTION {schema}.remembers(uuid, bigint, bigint) RETURNS boolean
            LANGUAGE sql STABLE {definer} AS $$
                SELECT $3 < complete_since_ms OR EXISTS (
                    SELECT FROM {schema}.commit_guard WHERE connection_id = $1 AND seq >= $2 AND committed)
                FROM {schema}.guard_format
            $$""", """
            CREATE OR REPLACE FUNCTION {schema}.sweep_batch(bigint, integer) RETURNS bigint
            LANGUAGE plpgsql {definer} SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
            DECLARE
                horizon bigint := {now} - {retention};
                seen bigint;
                deleted bigint;
                reached bigint;
            BEGIN
                PERFORM FROM {schema}.guard_format FOR UPDATE SKIP LOCKED;
                IF NOT FOUND THEN
                    RETURN NULL;
                END IF;
                WITH batch AS (
                    SELECT ctid AS place, * FROM {schema}.commit_guard
                    WHERE connection_id >= rpad(lpad(to_hex($1), 8, '0'), 32, '0')::uuid
                    ORDER BY connection_id, seq LIMIT $2),
                gone AS (
                    DELETE FROM {schema}.commit_guard WHERE ctid = ANY (ARRAY(
                        SELECT place FROM (SELECT *, max(seq) FILTER (WHERE committed)
                                           OVER (PARTITION BY connection_id) AS latest FROM batch) b
                        WHERE issued_ms < horizon OR (committed AND seq < latest)))
                    RETURNING 1)
                SELECT count(*), (SELECT count(*) FROM gone), max(('x' || left(connection_id::text, 8))::bit(32)::bigint)
                    INTO seen, deleted, reached FROM batch;
                IF deleted = 0 AND reached = $1 THEN
                    reached := reached + 1;
                END IF;
                IF seen < $2 OR reached > 4294967295 THEN
                    reached := NULL;
                END IF;
                UPDATE {schema}.guard_format SET complete_since_ms = greatest(complete_since_ms, horizon),
                    swept_ms = CASE WHEN reached IS NULL THEN {now} ELSE swept_ms END WHERE only_row;
                RETURN reached;
            END $$""", """
            CREATE OR REPLACE FUNCTION {schema}.sweep() RETURNS void
            LANGUAGE plpgsql {definer} AS $$
            DECLARE
                reached bigint := 0;
            BEGIN
                WHILE reached IS NOT NULL LOOP
                    reached := {schema}.sweep_batch(reached, 10000);
                END LOOP;
            END $$""", """
            CREATE OR REPLACE FUNCTION {schema}.renew(text) RETURNS void
            LANGUAGE sql {definer} AS $$
                INSERT INTO {schema}.guard_format
                    VALUES (true, {format}, coalesce(substring($1, '^[0-9a-f]{12}$'), left({random}, 12)), {now}, {now})
                    ON CONFLICT DO NOTHING
            $$""", """
            CREATE OR REPLACE FUNCTION {schema}.guard_info(OUT integer, OUT text, OUT bigint)
            LANGUAGE sql STABLE {definer} AS $$
                SELECT version, installation, swept_ms FROM {schema}.guard_format
            $$""", """
            CREATE OR REPLACE FUNCTION {schema}.current_epoch() RETURNS text
            LANGUAGE sql {definer} AS $$
                INSERT INTO {schema}.counter_epoch SELECT true, {random}
                    WHERE NOT EXISTS (SELECT FROM {schema}.counter_epoch) ON CONFLICT DO NOTHING;
                SELECT epoch FROM {schema}.counter_epoch
            $$""");

    String quoted() {
        return name.equals(Guard.DEFAULT_SCHEMA) ? name : '"' + name + '"';
    }

    String createSchema() {
        return expand("CREATE SCHEMA IF NOT EXISTS {schema}");
    }

    List<String> tables() {
        return TABLES.stream().map(this::expand).toList();
    }

    List<String> functions() {
        return FUNCTIONS.stream().map(this::expand).toList();
    }

    /** Draws the id of a new installation. */
    String firstRow() {
        return expand("SELECT {schema}.renew('')");
    }

    List<String> grants() {
        String functions = Stream.of(FUNCTION_NAMES.split("\\|"))
                .map(function -> quoted() + "." + function)
                .collect(Collectors.joining(",\n    "));
        return List.of(
                expand("GRANT USAGE ON SCHEMA {schema} TO PUBLIC"),
                "GRANT EXECUTE ON FUNCTION\n    " + functions + " TO PUBLIC");
    }

    String script() {
        return Stream.of(
                        List.of(createSchema()),
                        tables(),
                        functions(),
                        List.of(firstRow()),
                        grants(),
                        List.of(PostgresRoles.shareWithOwners(name, TABLE_NAMES)))
                .flatMap(List::stream)
                .collect(Collectors.joining(";\n\n", "", ";\n"));
    }

    private String expand(String sql) {
        return sql.replace("{schema}", quoted())
                .replace("{definer}", DEFINER)
                .replace("{now}", NOW)
                .replace("{random}", RANDOM)
                .replace("{stale}", STALE_TICKET)
                .replace("{format}", Integer.toString(Guard.FORMAT))
                .replace("{window}", Long.toString(Guard.COMMIT_WINDOW.toMillis()))
                .replace("{retention}", Long.toString(Guard.RETENTION.toMillis()));
    }
}
