package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.Fixtures.unusedProxy;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.Protocol;
import dev.rideout.testkit.Replication;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a PostgreSQL of its own, which it may replicate, reconfigure or leave dead. */
abstract class ClusterTest extends OutageTest {
    private final Vendor vendor = new PostgresVendor();
    PostgresServer primary;

    @Override
    final Vendor vendor() {
        return vendor;
    }

    @BeforeEach
    final void ownTheServer() {
        primary = closeLater((PostgresServer) server);
    }

    /** A standby that has the guard already, as it would after any time in service. */
    final PostgresServer standby(Replication replication, int primaryPort) throws SQLException {
        installGuard();
        return closeLater(primary.launchStandby(replication, primaryPort));
    }

    final PostgresServer standby(Replication replication) throws SQLException {
        return standby(replication, primary.port());
    }

    /** A way to the primary for a standby, which a test can break. */
    final FaultProxy replicationLink() {
        return closeLater(unusedProxy(primary.port(), Protocol.OPAQUE));
    }

    static void cut(FaultProxy link) {
        link.refuse();
        assertThat(link.resetAll()).isPositive();
    }

    /** From now on the test's own queries go there too. */
    final void promote(PostgresServer standby) {
        standby.promote();
        server = standby;
    }

    /** The vendor's own form for several hosts: the primary's proxy, then the other server. */
    final String urlWith(PostgresServer second, String... settings) {
        return url(settings).replace("/app", "," + DatabaseServer.HOST + ":" + second.port() + "/app");
    }

    final List<Event.Alert> lossAlerts() {
        return eventsOf(Event.Alert.class).stream()
                .filter(alert -> alert.kind() == Event.Alert.Kind.DATA_LOST)
                .toList();
    }

    final void awaitFailedProbes(int count) {
        eventually(() -> eventsOf(Event.ProbeFailed.class).size() >= count);
    }
}
