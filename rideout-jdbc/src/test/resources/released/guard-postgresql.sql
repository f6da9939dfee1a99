CREATE SCHEMA IF NOT EXISTS rideout;

CREATE TABLE IF NOT EXISTS rideout.commit_guard (
    connection_id uuid NOT NULL,
    seq bigint NOT NULL,
    issued_ms bigint NOT NULL,
    committed boolean NOT NULL,
    PRIMARY KEY (connection_id, seq));

CREATE TABLE IF NOT EXISTS rideout.guard_format (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version integer NOT NULL,
    installation text NOT NULL,
    complete_since_ms bigint NOT NULL,
    swept_ms bigint NOT NULL);

INSERT INTO rideout.guard_format
    VALUES (true, 1, left(md5(random()::text || clock_timestamp()::text), 12), floor(date_part('epoch', clock_timestamp()) * 1000)::bigint, floor(date_part('epoch', clock_timestamp()) * 1000)::bigint)
    ON CONFLICT DO NOTHING;

CREATE OR REPLACE FUNCTION rideout.mark(uuid, bigint, bigint, boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean
            OR NOT ($4 OR txid_current_if_assigned() IS NOT NULL) THEN
        RETURN false;
    END IF;
    INSERT INTO rideout.commit_guard AS g VALUES ($1, $2, $3, true)
        ON CONFLICT (connection_id, seq) DO UPDATE SET committed = true WHERE g.committed;
    IF NOT FOUND OR floor(date_part('epoch', clock_timestamp()) * 1000)::bigint > $3 + 600000 THEN
        RAISE 'this commit arrived too late' USING ERRCODE = 'RD001';
    END IF;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION rideout.fence(uuid, bigint, bigint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    landed boolean;
BEGIN
    INSERT INTO rideout.commit_guard AS g VALUES ($1, $2, $3, false)
        ON CONFLICT (connection_id, seq) DO UPDATE SET committed = g.committed
        RETURNING g.committed INTO landed;
    IF NOT landed AND $3 < (SELECT complete_since_ms FROM rideout.guard_format) THEN
        RETURN NULL;
    END IF;
    RETURN landed;
END $$;

CREATE OR REPLACE FUNCTION rideout.remembers(uuid, bigint, bigint) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT $3 < complete_since_ms OR EXISTS (
        SELECT FROM rideout.commit_guard WHERE connection_id = $1 AND seq >= $2 AND committed)
    FROM rideout.guard_format
$$;

CREATE OR REPLACE FUNCTION rideout.sweep() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    horizon bigint := floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - 86400000;
BEGIN
    PERFORM FROM rideout.guard_format FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE rideout.guard_format
        SET complete_since_ms = greatest(complete_since_ms, horizon), swept_ms = floor(date_part('epoch', clock_timestamp()) * 1000)::bigint WHERE only_row;
    DELETE FROM rideout.commit_guard g
        USING (SELECT connection_id, max(seq) AS seq FROM rideout.commit_guard
               WHERE committed GROUP BY 1 HAVING count(*) > 1) latest
        WHERE g.connection_id = latest.connection_id AND g.seq < latest.seq AND g.committed;
    DELETE FROM rideout.commit_guard WHERE issued_ms < horizon;
END $$;

CREATE OR REPLACE FUNCTION rideout.guard_info(OUT integer, OUT text, OUT bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT version, installation, swept_ms FROM rideout.guard_format
$$;

CREATE UNLOGGED TABLE IF NOT EXISTS rideout.counter_epoch (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch text NOT NULL);

CREATE OR REPLACE FUNCTION rideout.current_epoch() RETURNS text
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO rideout.counter_epoch SELECT true, md5(random()::text || clock_timestamp()::text)
        WHERE NOT EXISTS (SELECT FROM rideout.counter_epoch) ON CONFLICT DO NOTHING;
    SELECT epoch FROM rideout.counter_epoch
$$;

GRANT USAGE ON SCHEMA rideout TO PUBLIC;

GRANT EXECUTE ON FUNCTION rideout.mark, rideout.fence, rideout.remembers, rideout.sweep,
    rideout.guard_info, rideout.current_epoch TO PUBLIC;
