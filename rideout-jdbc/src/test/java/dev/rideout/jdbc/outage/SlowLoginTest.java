package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.failure;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.testkit.PgBouncer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** The server is well, but a new connection to it is slow or can't be had. It works alike on every database. */
class SlowLoginTest extends OutageTest {
    private static final String SOON = "rideout.stall-after=500ms";
    private static final String UNPREPARED = "prepareThreshold=0";

    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    /** Connects often enough for quick logins to count as normal. */
    private Connection warmedUp(String... settings) throws SQLException {
        connect(settings).close();
        Connection connection = connect(settings);
        listenTo(connection);
        return connection;
    }

    private void delayLogins() {
        PostgresServer postgres = (PostgresServer) server;
        closeLater(() -> postgres.set("pre_auth_delay", "0"));
        postgres.set("pre_auth_delay", "1");
    }

    @Test
    void aSlowLoginCutsNoQueryAndOpensNoCircuit() throws Exception {
        Connection connection = warmedUp(SOON);
        delayLogins();

        Future<Long> fresh = inBackground(() -> balance(connect(SOON), 0));
        execute(connection, vendor().sleep(4));

        assertThat(fresh.get()).isZero();
        assertThat(events).isEmpty();
    }

    @Test
    void aBlackHoleIsStillRiddenOutWhileLoginsAreSlow() throws Exception {
        Connection connection = warmedUp(SOON);
        delayLogins();
        assertThat(proxy.silenceExisting()).isPositive();

        assertThat(balance(connection, 0)).isZero();

        awaitEvent(Event.Reconnected.class);
        assertThat(eventsOf(Event.StateChanged.class)).isEmpty();
    }

    @Test
    void aLoneSlowQueryOutlastsABalancerThatRefusesNewConnections() throws Exception {
        Connection connection = warmedUp(SOON);
        int before = proxy.accepted();
        proxy.refuse();

        execute(connection, vendor().sleep(2));

        assertThat(proxy.accepted()).isGreaterThan(before + 1);
        assertThat(events).isEmpty();
    }

    @Test
    void aQueueAtAPoolerIsWaitedOut() throws Exception {
        PgBouncer pooler =
                closeLater(PgBouncer.before((PostgresServer) server, server.port(), Map.of("default_pool_size", "1")));
        proxy.redirect(pooler.port());
        Connection holder = warmedUp(SOON, UNPREPARED);
        holder.setAutoCommit(false);
        balance(holder, 0);

        Future<Long> queued = inBackground(() -> balance(connect(SOON, UNPREPARED), 0));
        execute(holder, vendor().sleep(4));
        assertThat(queued).isNotDone();
        holder.commit();

        assertThat(queued.get()).isZero();
        assertThat(events).isEmpty();
    }

    @Test
    void aPoolersLimitAndItsRefusalOfALoginAreNoOutage() throws Exception {
        PgBouncer pooler =
                closeLater(PgBouncer.before((PostgresServer) server, server.port(), Map.of("max_client_conn", "1")));
        proxy.redirect(pooler.port());
        Connection connection = connect(UNPREPARED);
        listenTo(connection);
        assertThat(failure(() -> connect(UNPREPARED)).getMessage()).contains("max_client_conn");

        PostgresServer other = closeLater(PostgresServer.launch());
        proxy.redirect(closeLater(PgBouncer.before(other)).port());
        loseConnections();

        assertThat(failure(() -> balance(connection, 0)).getMessage()).contains("authentication failed");
        assertThat(eventsOf(Event.StateChanged.class)).isEmpty();
    }
}
