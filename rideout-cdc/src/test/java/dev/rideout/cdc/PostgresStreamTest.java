package dev.rideout.cdc;

import static dev.rideout.Event.Alert.Kind.STREAM_LOST;
import static dev.rideout.Event.Alert.Kind.STREAM_RESTORED;
import static dev.rideout.cdc.Site.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.Replication;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class PostgresStreamTest extends StreamContract {
    private static final String SLOTS = " FROM pg_replication_slots WHERE database = current_database()";
    private static final String WAITING = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

    @Override
    Site site() {
        return Site.postgres();
    }

    @Override
    DatabaseServer launch() {
        return Site.launchPostgres();
    }

    @Override
    DatabaseServer standbyOf(DatabaseServer primary) {
        return ((PostgresServer) primary).launchStandby(Replication.ASYNCHRONOUS);
    }

    @Override
    void failOver(DatabaseServer primary, DatabaseServer standby) {
        ((PostgresServer) standby).catchUpWith((PostgresServer) primary);
        primary.kill();
        ((PostgresServer) standby).promote();
    }

    @Override
    AutoCloseable holdCommit(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute("SET LOCAL synchronous_commit = on");
        }
        return () -> site.administer("SELECT pg_cancel_backend(pid)" + WAITING);
    }

    @Override
    boolean isHeld() {
        return !site.administer("SELECT pid" + WAITING).isEmpty();
    }

    @Override
    void losePosition() {
        await().until(() -> site.administer("SELECT active" + SLOTS).equals("f"));
        assertThat(site.administer("SELECT COUNT(pg_drop_replication_slot(slot_name))" + SLOTS))
                .isEqualTo("1");
    }

    @Override
    void afterTakeover() {
        assertThat(site.administer("SELECT COUNT(*)" + SLOTS)).isEqualTo("1");
    }

    @Test
    void anIdleOutboxBesideBusyTablesAndABusyDatabaseKeepsNoWal() throws Exception {
        Spy spy = startAndRest();

        for (Site busy : new Site[] {site, Site.postgres()}) {
            String end = busy.administer(
                    "CREATE TABLE busy AS SELECT n FROM generate_series(1, 20000) n",
                    "SELECT pg_current_wal_insert_lsn()");

            // A checkpoint writes the record that a slot can restart from. Left alone, the server does so every 15 s.
            await().pollInterval(Site.BEAT)
                    .until(() -> site.administer("CHECKPOINT", "SELECT restart_lsn > '" + end + "'" + SLOTS)
                            .equals("t"));
        }

        awaitNoPolling(spy);
        assertThat(alerts).isEmpty();
    }

    @Test
    void anInvalidatedSlotIsReplaced() throws Exception {
        Spy spy = startAndRest();
        PostgresServer server = (PostgresServer) site.server();
        stream.refuse();
        stream.resetAll();
        server.set("max_slot_wal_keep_size", "0");
        try {
            await().until(() -> site.administer(
                            "SELECT pg_logical_emit_message(true, '', '')",
                            "SELECT pg_switch_wal()",
                            "CHECKPOINT",
                            "SELECT wal_status" + SLOTS)
                    .equals("lost"));
        } finally {
            server.set("max_slot_wal_keep_size", "-1");
        }
        deliver("during");
        stream.heal();

        await().until(() -> alerts.contains(STREAM_RESTORED));
        awaitNoPolling(spy);
        deliver("after");
        assertThat(alerts).containsExactly(STREAM_LOST, STREAM_RESTORED);
    }

    @Test
    void aSecondRelayPollsAndLeavesTheSlotAloneAsDoesTheCommand() throws Exception {
        Spy first = startAndRest();
        String reader = site.administer("SELECT active_pid" + SLOTS);
        Cdc cdc = site.cdc(site.url(stream.port()));
        Spy second = start(cdc);
        int tried = stream.accepted();
        await().until(() -> stream.accepted() >= tried + 3);
        assertThatThrownBy(() -> cdc.dropSlot("rideout")).hasMessageContaining("A relay is using the slot");

        deliver("shared");

        first.awaitRest();
        assertThat(second.resting).isFalse();
        assertThat(site.administer("SELECT string_agg(active_pid::text, ',')" + SLOTS))
                .isEqualTo(reader);
        assertThat(alerts).isEmpty();
    }

    @Test
    void aRelayThatClosesTakesItsSlotAlongAndTheCommandRemovesWhatAnotherLeft() throws Exception {
        startAndRest();
        String name = site.administer("SELECT slot_name" + SLOTS);
        relay.close();
        await().until(() -> site.administer("SELECT COUNT(*)" + SLOTS).equals("0"));
        site.administer("SELECT pg_create_logical_replication_slot('" + name + "', 'pgoutput')");
        Cdc cdc = site.cdc(site.url());

        await().ignoreExceptionsInstanceOf(Unfit.class).until(() -> cdc.dropSlot("rideout"));

        assertThat(site.administer("SELECT COUNT(*)" + SLOTS)).isEqualTo("0");
        assertThat(site.administer("SELECT COUNT(*) FROM pg_publication")).isEqualTo("0");
    }

    @Test
    void aRelayThatClosesWhileItsEngineStartsLeavesNoSlot() throws Exception {
        Set<Thread> others = Thread.getAllStackTraces().keySet();
        AtomicBoolean held = new AtomicBoolean();
        AtomicBoolean madeAgain = new AtomicBoolean();
        CompletableFuture<Boolean> goOn = new CompletableFuture<>();
        FaultProxy slow = closeLater(FaultProxy.before(site.server()));
        closeLater(() -> goOn.complete(true));
        slow.dropRequest(
                request -> {
                    String sql = String.join(" ", request.sql());
                    // Debezium reads the types before it looks for the slot.
                    if (sql.contains("pg_enum")) {
                        held.set(true);
                        goOn.join();
                    } else if (sql.contains("CREATE_REPLICATION_SLOT")) {
                        madeAgain.set(true);
                    }
                    return false;
                },
                1);
        start(site.cdc(site.url(slow.port())));
        await().untilTrue(held);
        List<Thread> own = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("rideout-cdc-") && !others.contains(thread))
                .toList();

        relay.close();
        await().until(() -> site.administer("SELECT COUNT(*)" + SLOTS).equals("0"));
        goOn.complete(true);
        await().until(() -> own.stream().noneMatch(Thread::isAlive));

        assertThat(madeAgain).isTrue();
        assertThat(site.administer("SELECT COUNT(*)" + SLOTS)).isEqualTo("0");
    }

    @Test
    void aReplicaIdentityThatThePublicationWouldBreakIsRefusedBeforeOneIsMade() throws Exception {
        site.administer("ALTER TABLE rideout.outbox REPLICA IDENTITY FULL");

        assertRefused("ALTER TABLE rideout.outbox REPLICA IDENTITY DEFAULT");

        assertThat(site.administer("SELECT COUNT(*) FROM pg_publication")).isEqualTo("0");
    }

    @Test
    void pollingGoesOnWhileATransactionFromBeforeTheFirstHeartbeatIsHidden() throws Exception {
        Spy spy = new Spy(site.cdc(site.url()));
        Connection connection =
                closeLater(site.server().connect(site.database(), site.server().user()));
        connection.setAutoCommit(false);
        spy.heart.lock();
        try (Statement statement = connection.createStatement()) {
            start(spy);
            await().until(spy.heart::hasQueuedThreads);
            statement.execute("INSERT INTO rideout.outbox (aggregatetype, payload) VALUES ('t', 'open')");
        } finally {
            spy.heart.unlock();
        }

        spy.awaitBeats(10);
        awaitPolling();
        assertThat(spy.resting).isFalse();

        connection.commit();
        await().until(() -> arrivals.contains("open"));
        awaitNoPolling(spy);
    }

    @Test
    void theUrlsTlsSettingsReachTheStream() throws Exception {
        Path certificate = ((PostgresServer) site.server()).enableTls();
        closeLater(() -> ((PostgresServer) site.server()).set("ssl", "off"));

        start(site.cdc(site.url() + "?ssl=true&sslrootcert=" + certificate)).awaitRest();

        assertThat(site.administer("SELECT ssl FROM pg_stat_ssl WHERE pid = (SELECT active_pid" + SLOTS + ")"))
                .isEqualTo("t");
        Cdc distrusting = site.cdc(site.url() + "?sslmode=verify-full&sslrootcert=" + certificate + ".missing");
        assertThatThrownBy(() -> distrusting.check("rideout")).hasMessageContaining("certificate");
    }

    @Test
    void aUserOrAPublicationThatIsNotSetUpIsRefusedWithTheRemedy() throws Exception {
        site.administer("ALTER ROLE app NOREPLICATION");
        try {
            assertRefused("ALTER ROLE app REPLICATION");
        } finally {
            site.administer("ALTER ROLE app REPLICATION");
        }
        site.administer("ALTER TABLE rideout.outbox OWNER TO postgres", "GRANT ALL ON rideout.outbox TO app");
        Cdc cdc = site.cdc(site.url());
        assertThatThrownBy(() -> cdc.check("rideout"))
                .satisfies(refusal -> site.administer(refusal.getMessage().replaceFirst(".*run: ", "")));
        cdc.check("rideout");

        site.administer("ALTER PUBLICATION " + site.administer("SELECT pubname FROM pg_publication")
                + " DROP TABLE rideout.outbox");
        assertRefused("leaves out changes", "DROP PUBLICATION");
    }

    @Test
    void aServerThatIsNotSetUpIsRefusedWithTheSettingsName() throws Exception {
        PostgresServer server = closeLater(PostgresServer.launch(Map.of("max_replication_slots", "0")));
        use(Site.on(server));
        assertRefused("wal_level = logical", "has replica");

        site.administer("ALTER ROLE app REPLICATION", "ALTER SYSTEM SET wal_level = logical");
        server.stop();
        server.start();
        assertRefused("max_replication_slots to be at least 1");
    }
}
