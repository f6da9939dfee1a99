package dev.rideout.cli.monitor;

import static dev.rideout.cli.monitor.RunningRelay.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.cli.Shop;
import dev.rideout.outbox.Message;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.H2Server;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One relay, from a start without its database to the database's death. */
class DaemonTest {
    private final List<String> alerts = new CopyOnWriteArrayList<>();

    @TempDir
    Path folder;

    @Test
    void anOperatorSeesAndSteersARelayThroughItsOutages() throws Exception {
        HttpServer pager = pager();
        try (H2Server server = H2Server.launch();
                FaultProxy proxy = FaultProxy.before(server);
                var shop = new Shop(
                        server.url(), server.user().name(), server.user().password())) {
            proxy.refuse();
            Path journal = folder.resolve("journal.jsonl");
            Map<String, String> environment = new HashMap<>(shop.environment());
            environment.put("DB_URL", server.url(proxy.port(), DatabaseServer.DATABASE));
            environment.put("PAGER", "http://127.0.0.1:" + pager.getAddress().getPort() + "/hunter2");
            environment.put("RIDEOUT_TOKEN", "hunter2-0123456789");
            environment.put("JOURNAL", journal.toString());
            Path file = Files.writeString(folder.resolve("relay.yaml"), """
                    database: {url: "${DB_URL}", user: "${DB_USER}", password: "${RIDEOUT_PASSWORD}"}
                    monitor: {port: 0, token: "${RIDEOUT_TOKEN}"}
                    alerts: {webhook: "${PAGER}"}
                    journal: ${JOURNAL}
                    destinations:
                      audit: {http: {url: "${HOOK}"}, topics: [orders], policy: {max-attempts: 1}}
                      mirror: {http: {url: "${HOOK}"}, topics: [copies], policy: {open-after: 0s}}
                    """);

            try (var relay = new RunningRelay(file, environment);
                    var silent = new Socket(InetAddress.getLoopbackAddress(), relay.port)) {
                silent.getOutputStream().write("GET /hea".getBytes(StandardCharsets.UTF_8));
                assertThat(relay.status()).isEqualTo("starting");
                assertThat(relay.get("/ready").status()).isEqualTo(503);
                assertThat(relay.circuit("open", "audit").refusal()).contains("waiting for its database");
                proxy.heal();
                eventually(() -> relay.status().equals("up"));
                assertThat(alerts).isEmpty();

                aDestinationForcedOpenKeepsItsMessages(relay, shop);
                anOutageAlertsOnceAndOnceMoreAtItsEnd(relay, shop);
                shop.add(Message.to("nobody").payload("x"));
                eventually(() -> Files.readString(journal).contains("\"dependency\":\"outbox\""));
                shop.close();
                aDeadDatabaseFailsReadinessAlone(relay, server);

                eventually(() -> Files.readString(journal).contains("\"event\":\"connection-lost\""));
                assertThat(Files.readString(journal)).contains("\"event\":\"forced\"");
                assertThat(relay.log() + relay.get("/metrics") + relay.get("/health") + Files.readString(journal))
                        .doesNotContain("hunter2", server.user().password());
                silent.setSoTimeout(60_000);
                assertThat(silent.getInputStream().read())
                        .as("a request that never ends is hung up on")
                        .isEqualTo(-1);
            }
        } finally {
            pager.stop(0);
        }
    }

    private void aDestinationForcedOpenKeepsItsMessages(RunningRelay relay, Shop shop) throws Exception {
        assertThat(relay.circuit("open", "audit").exited(0).out()).containsPattern("audit +destination +open +open");
        List<String> orders = IntStream.range(0, 20).mapToObj(String::valueOf).toList();
        shop.add(orders.stream()
                .map(n -> Message.to("orders").key("k").payload(n))
                .toArray(Message[]::new));
        shop.add(Message.to("copies").payload("copy"));

        eventually(() -> shop.received.contains("copy") && backlog(shop, "relays") == 1);
        assertThat(relay.status()).isEqualTo("degraded");
        assertThat(relay.get("/ready").status()).isEqualTo(200);
        assertThat(relay.sum("rideout_circuit_forced", "\"audit\"", "\"open\"")).isOne();
        assertThat(backlog(shop, "backlog")).isEqualTo(20);
        assertThat(shop.received).containsExactly("copy");

        shop.received.clear();
        relay.circuit("release", "audit").exited(0);
        eventually(() -> backlog(shop, "backlog") == 0);
        assertThat(shop.received).isEqualTo(orders);
        assertThat(backlog(shop, "dead_letters")).isZero();
        assertThat(relay.sum("rideout_outbox_delivered_total", "\"audit\"")).isEqualTo(20);
    }

    private void anOutageAlertsOnceAndOnceMoreAtItsEnd(RunningRelay relay, Shop shop) throws Exception {
        shop.down = true;
        shop.add(Message.to("copies").payload("late"));
        eventually(() -> alerts("circuit-opened") > 0);
        shop.down = false;
        eventually(() -> shop.received.contains("late") && alerts("recovered") > 0);

        assertThat(List.of(alerts("circuit-opened"), alerts("recovered"))).containsOnly(1L);
        eventually(() -> relay.sum("rideout_alerts_total", "\"mirror\"") == 2);
    }

    private static void aDeadDatabaseFailsReadinessAlone(RunningRelay relay, H2Server server) throws Exception {
        server.kill();

        eventually(() -> relay.get("/ready").status() == 503);
        assertThat(relay.get("/health").status()).isEqualTo(200);
        assertThat(relay.status()).isEqualTo("waiting");
        assertThat(relay.get("/metrics").body()).contains("rideout_outbox_backlog{");
        eventually(() -> relay.sum("rideout_connections_lost_total", "\"jdbc\"") > 0);
    }

    private long alerts(String kind) {
        return alerts.stream()
                .filter(alert -> alert.contains("\"mirror\"") && alert.contains("\"" + kind + "\""))
                .count();
    }

    private static long backlog(Shop shop, String field) throws Exception {
        return shop.run("outbox", "status", "--json")
                .exited(0)
                .json()
                .required("destinations")
                .required(0)
                .required(field)
                .asLong();
    }

    private HttpServer pager() throws Exception {
        HttpServer pager = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        pager.createContext("/hunter2", exchange -> {
            try (exchange) {
                alerts.add(new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
                exchange.sendResponseHeaders(204, -1);
            }
        });
        pager.start();
        return pager;
    }
}
