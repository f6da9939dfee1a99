package dev.rideout.cdc;

import static dev.rideout.Event.Alert.Kind.STREAM_LOST;
import static dev.rideout.cdc.Site.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.Replication;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.sql.Connection;
import java.sql.Statement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MariaDbStreamTest extends StreamContract {
    @Override
    Site site() {
        return Site.mariaDb();
    }

    @Override
    DatabaseServer launch() {
        return Site.launchMariaDb();
    }

    @Override
    DatabaseServer standbyOf(DatabaseServer primary) {
        return ((MariaDbServer) primary).launchReplica(Replication.ASYNCHRONOUS);
    }

    @Override
    void failOver(DatabaseServer primary, DatabaseServer standby) {
        ((MariaDbServer) standby).catchUpWith((MariaDbServer) primary);
        primary.kill();
        ((MariaDbServer) standby).promote();
    }

    /** Semi-synchronous replication, with no replica to answer. */
    @Override
    AutoCloseable holdCommit(Connection connection) {
        site.administer("SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC,"
                + " GLOBAL rpl_semi_sync_master_timeout = 4294967295, GLOBAL rpl_semi_sync_master_enabled = ON");
        return () -> site.administer("SET GLOBAL rpl_semi_sync_master_enabled = OFF");
    }

    @Override
    boolean isHeld() {
        return !site.administer(
                        "SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for semi-sync%'")
                .isEmpty();
    }

    @Override
    void losePosition() {
        String file = site.administer("SHOW MASTER STATUS");
        await().until(() -> {
            String next = site.administer("FLUSH BINARY LOGS", "SHOW MASTER STATUS");
            return site.administer("PURGE BINARY LOGS TO '" + next + "'", "SHOW BINARY LOGS")
                            .compareTo(file)
                    > 0;
        });
    }

    @Test
    void anOutboxInTheApplicationsDatabaseIsFollowedWhateverThatIsCalled() throws Exception {
        site.administer(
                "DROP DATABASE IF EXISTS `My-shop`",
                "CREATE DATABASE `My-shop`",
                "CREATE TABLE `My-shop`.orders (id INT)",
                "GRANT ALL ON `My-shop`.* TO app");
        String url = site.url().replace("/rideout", "/My-shop");
        site.administer("DROP DATABASE rideout");
        Outbox outbox = Outbox.open(closeLater(site.pool(url)));
        Spy spy = new Spy(site.cdc(url));
        closeLater(Relay.builder(outbox)
                .source(spy)
                .add(Subscription.handler("d", delivery -> arrivals.add(delivery.text())))
                .start());
        spy.awaitRest();

        new Site(site.server(), "app")
                .administer("INSERT INTO `My-shop`.outbox (aggregatetype, payload) VALUES ('t', 'logged')");

        await().until(() -> arrivals.contains("logged"));
    }

    @Test
    void eachRelayHasAStreamOfItsOwnWhicheverDriverItUses() throws Exception {
        Spy first = startAndRest();
        Spy second = start(
                site.cdc(((MariaDbServer) site.server()).mysqlUrl(site.server().port(), site.database())));
        second.awaitRest();

        deliver("shared");

        awaitNoPolling(first);
        awaitNoPolling(second);
        assertThat(alerts).isEmpty();
    }

    @Test
    void aFormatThatIsChangedUnderTheStreamMeansPollingAndAnAlert() throws Exception {
        startAndRest();
        closeLater(() -> site.administer("SET GLOBAL binlog_format = ROW"));

        site.administer("SET GLOBAL binlog_format = MIXED");
        deliver("as a statement");

        await().until(() -> alerts.contains(STREAM_LOST));
    }

    @Test
    void pollingGoesOnWhileAnXaTransactionFromBeforeTheStreamIsPrepared() throws Exception {
        Connection connection =
                closeLater(site.server().connect(site.database(), site.server().user()));
        Spy spy;
        try (Statement statement = connection.createStatement()) {
            statement.execute("XA START 'x'");
            statement.execute("INSERT INTO rideout.outbox (aggregatetype, payload) VALUES ('t', 'prepared')");
            statement.execute("XA END 'x'");
            statement.execute("XA PREPARE 'x'");
            try {
                spy = start(site.cdc(site.url()));
                spy.awaitBeats(20);
                assertThat(spy.resting).isFalse();
            } finally {
                statement.execute("XA COMMIT 'x'");
            }
        }

        await().until(() -> arrivals.contains("prepared"));
        awaitNoPolling(spy);
    }

    @Test
    void theUrlsTlsSettingsReachTheStream(@TempDir Path folder) throws Exception {
        MariaDbServer server = closeLater(Site.launchMariaDb());
        KeyStore trusted = KeyStore.getInstance("PKCS12");
        trusted.load(null, null);
        Path store = folder.resolve("trusted.p12");
        try (InputStream certificate = Files.newInputStream(server.enableTls());
                OutputStream out = Files.newOutputStream(store)) {
            trusted.setCertificateEntry(
                    "db", CertificateFactory.getInstance("X.509").generateCertificate(certificate));
            trusted.store(out, "secret".toCharArray());
        }
        use(Site.on(server));
        site.administer(
                "CREATE USER tls IDENTIFIED BY 'x' REQUIRE SSL",
                "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO tls");
        String url = site.url().replace("disable", "verify-ca&trustStore=" + store + "&trustStorePassword=secret");

        start(Cdc.of(url, "tls", "x").heartbeat(Site.BEAT, Site.PATIENCE)).awaitRest();

        deliver("over TLS");
    }

    @Test
    void aFormatOrAUserThatIsNotSetUpIsRefusedWithTheRemedy() {
        assertRefusedBetween(
                "SET GLOBAL binlog_format = MIXED", "SET GLOBAL binlog_format = ROW", "binlog_format = ROW");
        assertRefusedBetween(
                "SET GLOBAL log_bin_compress = ON", "SET GLOBAL log_bin_compress = OFF", "log_bin_compress = OFF");
        for (String right : new String[] {"REPLICATION SLAVE", "REPLICATION CLIENT"}) {
            assertRefusedBetween("REVOKE " + right + " ON *.* FROM app", "GRANT " + right + " ON *.* TO app", right);
        }
    }

    @Test
    void aServerWithNoBinlogIsRefusedWithTheSettingsName() throws Exception {
        use(Site.on(closeLater(MariaDbServer.launch())));

        assertRefused("log_bin = ON");
    }

    private void assertRefusedBetween(String spoil, String mend, String words) {
        site.administer(spoil);
        try {
            assertRefused(words);
        } finally {
            site.administer(mend);
        }
    }
}
