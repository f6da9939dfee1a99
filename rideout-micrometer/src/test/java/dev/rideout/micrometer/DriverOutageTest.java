package dev.rideout.micrometer;

import static dev.rideout.micrometer.Readings.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.PostgresServer;
import io.micrometer.core.instrument.Metrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class DriverOutageTest {
    @Test
    void theUrlAloneGivesMetersThatFollowAKilledDatabase() throws Exception {
        var registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        var read = new Readings(registry);
        Metrics.addRegistry(registry);
        try (PostgresServer server = PostgresServer.launch();
                Connection connection = DriverManager.getConnection(
                        server.url().replace("jdbc:", "jdbc:rideout:")
                                + "?rideout.deadline=2m&rideout.open-after=2m&password="
                                + server.user().password(),
                        server.user().name(),
                        server.user().password());
                Statement statement = connection.createStatement()) {
            String name = connection.unwrap(RideoutConnection.class).circuit().name();
            statement.execute("CREATE TABLE orders (id int)");
            connection.setAutoCommit(false);
            statement.execute("INSERT INTO orders VALUES (1)");
            assertThat(read.sum("circuit.state", "dependency", name, "kind", "jdbc", "state", "closed"))
                    .isOne();

            server.kill();
            var second = new FutureTask<>(() -> statement.executeUpdate("INSERT INTO orders VALUES (2)"));
            new Thread(second).start();

            eventually(() -> read.sum("circuit.state", "dependency", name, "state", "reconnecting") == 1
                    && read.sum("circuit.waiting", "dependency", name) == 1
                    && read.sum("probes.failed", "dependency", name) > 0);
            server.start();
            assertThat(second.get()).isOne();
            connection.commit();

            eventually(() -> read.sum("replays", "dependency", name, "outcome", "replayed") == 1
                    && read.sum("reconnects", "dependency", name) == 1);
            assertThat(read.sum("connections.lost", "dependency", name)).isOne();
            assertThat(read.sum("reconnect.wait", "dependency", name)).isPositive();
            assertThat(read.sum("circuit.waiting", "dependency", name)).isZero();
            assertThat(registry.scrape()).contains("rideout_replays_total").doesNotContain("password");
            try (ResultSet rows = statement.executeQuery("SELECT count(*) FROM orders")) {
                rows.next();
                assertThat(rows.getInt(1)).isEqualTo(2);
            }
        } finally {
            Metrics.removeRegistry(registry);
        }
    }
}
