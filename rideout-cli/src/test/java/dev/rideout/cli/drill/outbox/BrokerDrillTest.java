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
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The outbox drill with real brokers, and the whole way from a producer to a consumer's database. They are one class so
 * that each server is launched once. It serves three runs, with a database or a topic for each.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(value = 6, unit = TimeUnit.MINUTES)
class BrokerDrillTest {
    private final Map<String, CompletableFuture<ServerProcess>> servers = new HashMap<>();

    /** In two lines side by side, since a launch keeps about one core busy. */
    @BeforeAll
    void launchServers() {
        ExecutorService launcher = Executors.newFixedThreadPool(2);
        servers.put("rabbitmq", CompletableFuture.supplyAsync(RabbitMqServer::launch, launcher));
        servers.put("kafka", CompletableFuture.supplyAsync(KafkaServer::launch, launcher));
        for (String vendor : List.of("mariadb", "postgresql")) {
            servers.put(vendor, CompletableFuture.supplyAsync(() -> Servers.launch(vendor), launcher));
        }
        launcher.shutdown();
    }

    @AfterAll
    void closeServers() {
        CompletableFuture.allOf(servers.values().stream()
                        .map(server -> server.thenAccept(ServerProcess::close))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgresql", "mariadb"})
    void everyMessageReachesKafkaThroughThreeKills(String vendor) throws Exception {
        try (var broker = new KafkaBroker((KafkaServer) shared("kafka"), vendor, 1)) {
            drill(vendor, "kafka", broker);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgresql", "mariadb"})
    void everyMessageReachesRabbitMqThroughThreeKills(String vendor) throws Exception {
        try (var broker = new RabbitBroker((RabbitMqServer) shared("rabbitmq"), vendor)) {
            drill(vendor, "rabbitmq", broker);
        }
    }

    @Test
    void eachOrderShipsOnceOverKafkaThroughSixKills() throws Exception {
        try (var broker = new KafkaBroker((KafkaServer) shared("kafka"), "orders", 3)) {
            EndToEnd.assertEachOrderShipsOnce(database("postgresql"), broker, database("mariadb"));
        }
    }

    @Test
    void eachOrderShipsOnceOverRabbitMqThroughSixKills() throws Exception {
        try (var broker = new RabbitBroker((RabbitMqServer) shared("rabbitmq"), "orders")) {
            EndToEnd.assertEachOrderShipsOnce(database("mariadb"), broker, database("postgresql"));
        }
    }

    private void drill(String vendor, String database, Broker broker) throws SQLException {
        var server = database(vendor);
        server.createDatabase(database);
        var out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);

        OutboxReport report = new OutboxDrill(server, vendor, database, Duration.ofMillis(100), out)
                .run(broker, new Waits(() -> false));

        report.print(out);
        Guarantees.assertKept(report.json());
    }

    private DatabaseServer database(String vendor) {
        return (DatabaseServer) shared(vendor);
    }

    private ServerProcess shared(String name) {
        ServerProcess server = Objects.requireNonNull(servers.get(name)).join();
        if (!server.isRunning()) {
            server.start();
        }
        return server;
    }
}
