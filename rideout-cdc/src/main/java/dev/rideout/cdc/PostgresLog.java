package dev.rideout.cdc;

import dev.rideout.outbox.slot.SlotNames;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Logical replication. An outbox has one slot, so that relays that die leave no more than one behind. The slot belongs
 * to whoever streams from it, and until then to whoever holds an advisory lock. Each stream makes it anew: what was in
 * the old one is in the table too.
 */
record PostgresLog(Address address, String schema, Pace pace) implements ChangeLog {
    private static final String RESTART = "Set it in postgresql.conf, and restart the server.";
    private static final String INSUFFICIENT_PRIVILEGE = "42501";
    private static final String QUERY_CANCELED = "57014";
    private static final Set<String> DUPLICATE = Set.of("42710", "23505");

    @Override
    public void check() throws SQLException {
        try (Link link = connect()) {
            check(link, name(link));
        }
    }

    @Override
    public Optional<Tap> tap() throws SQLException {
        Link link = connect();
        Tap tap = null;
        try {
            String name = name(link);
            if (take(link, name)) {
                dropSlot(link, name);
                check(link, name);
                createSlot(link, name);
                tap = new Tap(settings(link, name), link);
            }
            return Optional.ofNullable(tap);
        } finally {
            if (tap == null) {
                link.close();
            }
        }
    }

    /** The lock has done its work, and Debezium reports a lost connection by itself. */
    @Override
    public boolean attend(Tap tap) {
        tap.link().close();
        return true;
    }

    /** A transaction keeps its locks until it is visible, also while it waits for a standby. */
    @Override
    public Set<String> stragglers() throws SQLException {
        try (Link link = connect()) {
            return Set.copyOf(link.list("""
                    SELECT virtualtransaction FROM pg_locks
                    WHERE mode = 'RowExclusiveLock' AND relation IN (to_regclass(?), to_regclass(?))
                        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""", schema + ".outbox", schema + ".outbox_router"));
        }
    }

    @Override
    public boolean release() throws SQLException {
        try (Link link = connect()) {
            String name = name(link);
            boolean free = take(link, name);
            if (free) {
                dropSlot(link, name);
            }
            return free;
        }
    }

    @Override
    public boolean remove() throws SQLException {
        try (Link link = connect()) {
            String name = name(link);
            if (!take(link, name)) {
                throw new Unfit("A relay is using the slot " + name + ", so nothing was removed. Stop it first.");
            }
            boolean published = isPublished(link, name);
            boolean dropped = dropSlot(link, name);
            link.execute("DROP PUBLICATION IF EXISTS " + name);
            return dropped || published;
        }
    }

    private Link connect() throws SQLException {
        return address.connect("SELECT NOT pg_is_in_recovery()", pace.patience());
    }

    private String name(Link link) throws SQLException {
        return SlotNames.of(link.text("SELECT current_database()"), schema);
    }

    private boolean take(Link link, String name) throws SQLException {
        if (version(link) >= 14) {
            // Or a relay that freezes while it starts would keep the lock.
            link.execute("SET idle_session_timeout = " + Session.LONGEST_START.toMillis());
        }
        return link.is("SELECT pg_try_advisory_lock(" + SlotNames.LOCK + ")", name)
                && !link.is("SELECT active FROM pg_replication_slots WHERE slot_name = ?", name);
    }

    private static boolean dropSlot(Link link, String name) throws SQLException {
        return !link.list(
                        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ?",
                        name)
                .isEmpty();
    }

    private void createSlot(Link link, String name) throws SQLException {
        // The server must give up before the socket does, or it would finish a slot that nobody reads.
        link.execute("SET statement_timeout = " + pace.patience().toMillis() * 4 / 5);
        try {
            link.list("SELECT pg_create_logical_replication_slot(?, 'pgoutput')", name);
        } catch (SQLException e) {
            if (QUERY_CANCELED.equals(e.getSQLState())) {
                throw new Unfit("A long transaction keeps the slot " + name + " from being created.");
            }
            throw e;
        }
    }

    private void check(Link link, String name) throws SQLException {
        Unfit.require("wal_level", "logical", link.text("SHOW wal_level"), RESTART);
        if (!link.is("""
                SELECT rolsuper OR rolreplication OR EXISTS (
                    SELECT 1 FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'MEMBER'))
                FROM pg_roles WHERE rolname = current_user""")) {
            throw new Unfit("CDC needs the REPLICATION right. As an administrator, run: ALTER ROLE "
                    + link.text("SELECT quote_ident(current_user)") + " REPLICATION");
        }
        requireRoom(link, "max_replication_slots", "pg_replication_slots WHERE slot_name <> ?", name);
        requireRoom(link, "max_wal_senders", """
                pg_stat_replication s
                WHERE NOT EXISTS (SELECT 1 FROM pg_replication_slots WHERE active_pid = s.pid AND slot_name = ?)""", name);
        if (!link.is("SELECT to_regclass(?) IS NOT NULL", schema + ".outbox")) {
            throw new Unfit("The database of the URL for CDC has no outbox in the schema " + schema + ".");
        }
        // With another identity, the publication would make the server refuse every relay's deletes.
        String odd = link.text("""
                SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace(?)
                    AND (relname = 'outbox' AND relreplident <> 'd'
                        OR relname IN ('outbox_router', 'outbox_claim') AND relreplident = 'n')""", schema);
        if (!odd.isEmpty()) {
            throw new Unfit("CDC needs the default replica identity. Run: ALTER TABLE " + schema + "." + odd
                    + " REPLICA IDENTITY DEFAULT");
        }
        if (!isPublished(link, name)) {
            publish(link, name);
        }
        // Heartbeats would go on coming through a publication that leaves messages out.
        if (!link.is("""
                SELECT COUNT(*) = 3 FROM pg_publication JOIN pg_publication_tables USING (pubname)
                WHERE pubname = ? AND schemaname = ? AND tablename IN ('outbox', 'outbox_router', 'outbox_claim')
                    AND pubinsert AND pubupdate AND pubdelete""", name, schema)) {
            throw new Unfit(
                    "The publication " + name + " leaves out changes that CDC needs. Run: DROP PUBLICATION " + name);
        }
    }

    private static void requireRoom(Link link, String setting, String others, String name) throws SQLException {
        int used = Integer.parseInt(link.text("SELECT COUNT(*) FROM " + others, name));
        int most = Integer.parseInt(link.text("SHOW " + setting));
        if (used >= most) {
            throw new Unfit("CDC needs " + setting + " to be at least " + (used + 1) + ", and the server has " + most
                    + ". " + RESTART);
        }
    }

    private static boolean isPublished(Link link, String name) throws SQLException {
        return link.is("SELECT true FROM pg_publication WHERE pubname = ?", name);
    }

    private void publish(Link link, String name) throws SQLException {
        // With a list of columns, no payload leaves the server.
        String create = "CREATE PUBLICATION %s FOR TABLE %s.outbox%s, %2$s.outbox_router, %2$s.outbox_claim"
                .formatted(name, schema, version(link) >= 15 ? " (seq)" : "");
        try {
            link.execute(create);
        } catch (SQLException e) {
            if (INSUFFICIENT_PRIVILEGE.equals(e.getSQLState())) {
                throw new Unfit(
                        "CDC needs a publication, which this user may not create. As an administrator, run: " + create);
            } else if (!DUPLICATE.contains(String.valueOf(e.getSQLState()))) {
                throw e;
            }
        }
    }

    private static int version(Link link) throws SQLException {
        return link.connection().getMetaData().getDatabaseMajorVersion();
    }

    private Map<String, String> settings(Link link, String name) throws SQLException {
        Map<String, String> driver = new HashMap<>(address.options());
        driver.putAll(address.limits(pace.patience()));
        driver.remove("user");
        // The server frees the slot of a relay that has gone silent, for the next to take.
        driver.merge("options", "-c wal_sender_timeout=" + pace.timeout().toMillis(), (own, ours) -> own + " " + ours);
        // Debezium's default would override what the driver makes of ssl=true.
        boolean ssl = driver.containsKey("ssl") && driver.get("ssl").matches("(?i)true|");
        driver.putIfAbsent("sslmode", ssl ? "verify-full" : "prefer");

        Map<String, String> settings = new HashMap<>();
        driver.forEach((key, value) -> settings.put("database." + key, value));
        settings.putAll(Map.of(
                "connector.class",
                "io.debezium.connector.postgresql.PostgresConnector",
                "database.user",
                link.text("SELECT session_user"),
                "database.dbname",
                link.text("SELECT current_database()"),
                "plugin.name",
                "pgoutput",
                "slot.name",
                name,
                "slot.max.retries",
                "0",
                "publication.name",
                name,
                "publication.autocreate.mode",
                "disabled",
                "schema.include.list",
                schema,
                "status.update.interval.ms",
                Long.toString(pace.interval().toMillis())));
        return settings;
    }
}
