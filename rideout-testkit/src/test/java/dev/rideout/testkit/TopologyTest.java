package dev.rideout.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.HttpURLConnection;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Standbys, TLS, and what stands between a client and its server. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TopologyTest {
    private final PostgresServer server = PostgresServer.launch();

    @AfterAll
    void closeServer() {
        server.close();
    }

    @Test
    void aStandbyFollowsPausesAndTakesOver() throws SQLException {
        try (PostgresServer primary = PostgresServer.launch();
                PostgresServer standby = primary.launchStandby(Replication.SYNCHRONOUS)) {
            run(primary, primary.url(), "CREATE TABLE t (id INT)");
            standby.catchUpWith(primary);
            standby.pauseReplay();
            run(primary, primary.url(), "INSERT INTO t VALUES (1)");
            assertThat(run(standby, standby.url(), "SELECT count(*) FROM t")).isEqualTo("0");
            standby.resumeReplay();
            standby.catchUpWith(primary);
            assertThat(run(standby, standby.url(), "SELECT count(*) FROM t")).isEqualTo("1");

            primary.stop();
            standby.promote();
            run(standby, standby.url(), "INSERT INTO t VALUES (2)");
            primary.follow(standby, Replication.ASYNCHRONOUS);
            primary.catchUpWith(standby);
            assertThat(run(primary, primary.url(), "SELECT count(*) || ' ' || pg_is_in_recovery() FROM t"))
                    .isEqualTo("2 true");
        }
    }

    @Test
    void aClientCanVerifyTheCertificate() throws SQLException {
        String url = server.url() + "?sslmode=verify-full&sslrootcert=" + server.enableTls();
        assertThat(run(server, url, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
                .isEqualTo("t");
    }

    @Test
    void aPoolerAndABalancerComeBackOnTheirPorts() throws SQLException {
        try (PgBouncer pooler = PgBouncer.before(server);
                HaProxy balancer = HaProxy.tcp(server.port())) {
            for (ServerProcess between : List.of(pooler, balancer)) {
                String url = server.url(between.port(), DatabaseServer.DATABASE);
                for (Runnable end : List.<Runnable>of(between::stop, between::kill)) {
                    end.run();
                    assertThatThrownBy(() -> run(server, url, "SELECT 1")).isInstanceOf(SQLException.class);
                    between.start();
                    assertThat(run(server, url, "SELECT inet_server_port()")).isEqualTo("" + server.port());
                }
            }
        }
    }

    @Test
    void aBalancerTakesItsCallersConfiguration() throws Exception {
        try (HaProxy proxy = HaProxy.launch(address -> "frontend web\n mode http\n timeout client 1m\n bind " + address
                + "\n http-request return status 418\n")) {
            var call = (HttpURLConnection)
                    URI.create("http://127.0.0.1:" + proxy.port()).toURL().openConnection();
            assertThat(call.getResponseCode()).isEqualTo(418);
        }
        assertThatThrownBy(() -> HaProxy.launch(address -> "nonsense\n")).hasMessageContaining("nonsense");
    }

    private static String run(PostgresServer server, String url, String sql) throws SQLException {
        try (Connection connection = DriverManager.getConnection(
                        url, server.user().name(), server.user().password());
                Statement statement = connection.createStatement()) {
            if (!statement.execute(sql)) {
                return "";
            }
            ResultSet answer = statement.getResultSet();
            answer.next();
            return answer.getString(1);
        }
    }
}
