package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.CircuitHandle;
import dev.rideout.CircuitHandle.Force;
import dev.rideout.jdbc.RideoutConnection;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What someone on call gets from the URL alone. */
class OperatorTest extends OutageTest {
    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @Test
    void aCircuitForcedOpenOverJmxRefusesNewWorkAndLetsOpenTransactionsFinish() throws Exception {
        DataSource pool = pool(url("rideout.jmx=true"));
        Connection underWay = closeLater(pool.getConnection());
        Connection idle = closeLater(pool.getConnection());
        underWay.setAutoCommit(false);
        write(underWay, 1);
        MBeanServer jmx = ManagementFactory.getPlatformMBeanServer();
        String name = idle.unwrap(RideoutConnection.class).circuit().name();
        ObjectName circuit = new ObjectName("dev.rideout:type=Circuit,name=" + ObjectName.quote(name));

        jmx.invoke(circuit, "forceOpen", null, null);
        assertThat(stateOf(() -> write(idle, 2))).isEqualTo(UNAVAILABLE);
        assertThat(stateOf(() -> number(idle, "SELECT 1"))).isEqualTo(UNAVAILABLE);
        write(underWay, 3);
        underWay.commit();
        assertThat(stateOf(() -> write(underWay, 4))).isEqualTo(UNAVAILABLE);
        underWay.rollback();

        jmx.invoke(circuit, "release", null, null);
        write(idle, 5);
        assertThat(ledger()).containsExactly(1L, 3L, 5L);
    }

    @Test
    void aTransactionWhoseFirstStatementWasRefusedCannotCommitTheRest() throws Exception {
        Connection connection = begin();
        CircuitHandle circuit = connection.unwrap(RideoutConnection.class).circuit();
        circuit.force(Force.OPEN);
        assertThat(stateOf(() -> write(connection, 1))).isEqualTo(UNAVAILABLE);

        circuit.force(Force.NONE);
        assertThat(stateOf(() -> write(connection, 2))).isEqualTo(UNAVAILABLE);
        assertThat(stateOf(connection::commit)).isEqualTo(UNAVAILABLE);
        connection.rollback();
        write(connection, 3);
        connection.commit();

        assertThat(ledger()).containsExactly(3L);
    }

    @Test
    void aSavepointOrASchemaSetFirstDoesNotGetATransactionPastTheOrder() throws Exception {
        Connection connection = begin();
        connection.unwrap(RideoutConnection.class).circuit().force(Force.OPEN);

        connection.setSavepoint();
        assertThat(stateOf(() -> write(connection, 1))).isEqualTo(UNAVAILABLE);
        assertThat(stateOf(connection::commit)).isEqualTo(UNAVAILABLE);
        connection.rollback();
        connection.setSchema("public");
        assertThat(stateOf(() -> write(connection, 2))).isEqualTo(UNAVAILABLE);
        connection.rollback();

        connection.unwrap(RideoutConnection.class).circuit().force(Force.NONE);
        assertThat(ledger()).isEmpty();
    }

    @Test
    void aLockCanBeGivenUpWhileTheCircuitIsForcedOpen() throws Exception {
        Connection connection = connect();
        CircuitHandle circuit = connection.unwrap(RideoutConnection.class).circuit();
        Sql.execute(connection, "SELECT pg_advisory_lock(7)");
        circuit.force(Force.OPEN);

        assertThat(stateOf(() -> write(connection, 1))).isEqualTo(UNAVAILABLE);
        assertThat(stateOf(() -> Sql.execute(connection, "SELECT pg_advisory_lock(8)")))
                .isEqualTo(UNAVAILABLE);
        assertThat(Sql.text(connection, "SELECT pg_advisory_unlock(7)")).isEqualTo("t");

        circuit.force(Force.NONE);
        assertThat(number(connection, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"))
                .isZero();
    }

    @Test
    void aKilledServerIsJournalledAndPostsOneAlertAndOneRecovery(@TempDir Path folder) throws Exception {
        List<String> posts = new CopyOnWriteArrayList<>();
        HttpServer receiver = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        receiver.createContext("/", exchange -> {
            posts.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        receiver.start();
        closeLater(() -> receiver.stop(0));
        Path journal = folder.resolve("App.jsonl");
        Connection connection = connect(
                "rideout.open-after=0s",
                "rideout.journal=" + journal,
                "rideout.alert-webhook=http://127.0.0.1:"
                        + receiver.getAddress().getPort() + "/hunter2");

        server.kill();
        assertThat(stateOf(() -> number(connection, "SELECT 424242"))).isEqualTo(UNAVAILABLE);
        server.start();
        eventually(() -> posts.size() == 2 && Files.readString(journal).contains("\"recovered\""));
        write(connection, 1);

        assertThat(posts.get(0)).contains("\"circuit-opened\"");
        assertThat(posts.get(1)).contains("\"recovered\"");
        assertThat(ledger()).containsExactly(1L);
        assertThat(Files.readString(journal))
                .contains("\"kind\":\"jdbc\"", "\"connection-lost\"", "\"probe-failed\"")
                .doesNotContain("hunter2", "SELECT");
    }
}
