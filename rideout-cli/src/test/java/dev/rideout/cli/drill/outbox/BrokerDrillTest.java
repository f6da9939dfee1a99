package dev.rideout.cli.drill.outbox;

import dev.rideout.cli.Servers;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.KafkaServer;
import dev.rideout.testkit.RabbitMqServer;
import dev.rideout.testkit.ServerProcess;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The outbox drill with real brokers. Each server serves two runs, with a database or a topic for each. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(value = 6, unit = TimeUnit.MINUTES)
class BrokerDrillTest {
    private final Map<String, ServerProcess> servers = new HashMap<>();

    @AfterAll
    void closeServers() {
        servers.values().forEach(ServerProcess::close);
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgresql", "mariadb"})
    void everyMessageReachesKafkaThroughThreeKills(String vendor) throws Exception {
        try (var broker = new KafkaBroker((KafkaServer) shared("kafka", KafkaServer::launch), vendor)) {
            drill(vendor, "kafka", broker);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgresql", "mariadb"})
    void everyMessageReachesRabbitMqThroughThreeKills(String vendor) throws Exception {
        try (var broker = new RabbitBroker((RabbitMqServer) shared("rabbitmq", RabbitMqServer::launch), vendor)) {
            drill(vendor, "rabbitmq", broker);
        }
    }

    private void drill(String vendor, String database, Broker broker) throws SQLException {
        var server = (DatabaseServer) shared(vendor, () -> Servers.launch(vendor));
        server.createDatabase(database);
        var out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);

        OutboxReport report = new OutboxDrill(server, vendor, database, Duration.ofMillis(100), out)
                .run(broker, new Waits(() -> false));

        report.print(out);
        Guarantees.assertKept(report.json());
    }

    private ServerProcess shared(String name, Supplier<ServerProcess> launch) {
        ServerProcess server = servers.computeIfAbsent(name, unused -> launch.get());
        if (!server.isRunning()) {
            server.start();
        }
        return server;
    }
}
