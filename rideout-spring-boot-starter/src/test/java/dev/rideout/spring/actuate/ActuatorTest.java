package dev.rideout.spring.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.jayway.jsonpath.JsonPath;
import com.sun.net.httpserver.HttpServer;
import dev.rideout.CircuitHandle;
import dev.rideout.Circuits;
import dev.rideout.Dependency;
import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.Outbox;
import dev.rideout.spring.OutboxHandler;
import dev.rideout.testkit.PostgresServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@SuppressWarnings("NullAway.Init")
class ActuatorTest {
    private static final Duration LIMIT = Duration.ofSeconds(60);

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final List<String> alerts = new CopyOnWriteArrayList<>();
    private PostgresServer postgres;
    private HttpServer webhook;
    private Path journal;
    private ConfigurableApplicationContext app;

    @EnableAutoConfiguration
    @RestController
    static class Shop {
        @GetMapping("/pay")
        @CallsDependency(value = "checkout", idempotent = true)
        public String pay() throws IOException {
            throw new IOException("reset");
        }

        @OutboxHandler(name = "mail", topics = "orders")
        public void mail(String order) {}
    }

    @BeforeAll
    void start(@TempDir Path folder) throws IOException {
        postgres = PostgresServer.launch();
        journal = folder.resolve("journal.jsonl");
        webhook = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        webhook.createContext("/", exchange -> {
            try (exchange) {
                alerts.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
                exchange.sendResponseHeaders(204, -1);
            }
        });
        webhook.start();
        app = start(
                "spring.datasource.url=" + postgres.url(),
                "spring.datasource.username=" + postgres.user().name(),
                "spring.datasource.password=" + postgres.user().password(),
                "spring.datasource.hikari.maximum-pool-size=4",
                "spring.datasource.hikari.connection-timeout=600000",
                "rideout.jdbc.deadline=10m",
                "rideout.jdbc.open-after=10m",
                "rideout.journal=" + journal,
                "rideout.alerts.webhook=http://127.0.0.1:"
                        + webhook.getAddress().getPort(),
                "rideout.dependencies.checkout.open-after-failures=100",
                "rideout.dependencies.fraud.open-after-failures=1",
                "rideout.dependencies.fraud.half-open-after=1h",
                "management.endpoint.rideout.access=unrestricted");
    }

    @EnableAutoConfiguration
    static class Bare {}

    private static ConfigurableApplicationContext start(String... properties) {
        return builder(Shop.class).properties(properties).run();
    }

    private static SpringApplicationBuilder builder(Class<?> source) {
        return new SpringApplicationBuilder(source)
                .properties(
                        "server.port=0",
                        "server.address=127.0.0.1",
                        "spring.main.banner-mode=off",
                        "spring.flyway.enabled=false",
                        "spring.liquibase.enabled=false",
                        "spring.data.jpa.repositories.enabled=false",
                        "management.health.rabbit.enabled=false",
                        "management.endpoints.web.exposure.include=*",
                        "management.endpoint.health.show-details=always",
                        "management.endpoint.health.probes.enabled=true",
                        "spring.autoconfigure.exclude=" + UNUSED);
    }

    private static final String UNUSED = String.join(
            ",",
            "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration",
            "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration");

    @AfterAll
    void stop() {
        try (PostgresServer database = postgres) {
            webhook.stop(0);
            app.close();
        }
    }

    private HttpResponse<String> send(ConfigurableApplicationContext to, String path, @Nullable String json)
            throws Exception {
        var request = HttpRequest.newBuilder(
                        URI.create("http://127.0.0.1:" + to.getEnvironment().getProperty("local.server.port") + path))
                .timeout(LIMIT);
        if (json != null) {
            request.header("Content-Type", "application/json").POST(BodyPublishers.ofString(json));
        }
        return client.send(request.build(), BodyHandlers.ofString());
    }

    private String read(String endpoint, String path) throws Exception {
        return JsonPath.<Object>read(send(app, "/actuator/" + endpoint, null).body(), path)
                .toString();
    }

    private int force(ConfigurableApplicationContext in, String circuit, String order) throws Exception {
        return send(in, "/actuator/rideout", "{\"circuit\": \"%s\", \"force\": \"%s\"}".formatted(circuit, order))
                .statusCode();
    }

    @Test
    void healthAndTheEndpointAnswerWhileTheDatabaseIsDown() throws Exception {
        await().atMost(LIMIT).until(() -> read("health", "components.db.status").equals("UP"));
        postgres.kill();
        try {
            // A query would wait for ten minutes, far longer than these requests do.
            assertThat(read("health", "components.db.status")).isEqualTo("DEGRADED");
            assertThat(read("health", "status")).isEqualTo("UP");
            assertThat(read("health/liveness", "status")).isEqualTo("UP");
            await().atMost(LIMIT)
                    .until(() -> read("health/rideout", "details.notClosed").contains("reconnecting"));
            assertThat(read("health/rideout", "status")).isEqualTo("DEGRADED");
            assertThat(read("rideout", "outbox")).contains("unavailable");

            CircuitHandle database = app.getBean(Circuits.class).all().stream()
                    .filter(circuit -> circuit.kind() == CircuitHandle.Kind.JDBC)
                    .findAny()
                    .orElseThrow();
            database.force(CircuitHandle.Force.OPEN);
            try {
                await().atMost(LIMIT)
                        .until(() -> read("health", "components.db.status").equals("DOWN"));
                assertThat(send(app, "/actuator/health/liveness", null).statusCode())
                        .isEqualTo(200);
            } finally {
                database.force(CircuitHandle.Force.NONE);
            }
        } finally {
            postgres.start();
        }
        await().atMost(LIMIT).until(() -> read("health", "components.db.status").equals("UP"));
    }

    @Test
    void theBacklogIsShownAndADeliveryIsCountedOnce() throws Exception {
        app.getBean(TransactionTemplate.class).executeWithoutResult(transaction -> {
            app.getBean(Outbox.class).add("orders", null, "first");
            app.getBean(Outbox.class).add("unheard", null, "second");
        });
        await().atMost(LIMIT).ignoreExceptions().untilAsserted(() -> {
            assertThat(read("metrics/rideout.outbox.delivered", "measurements[0].value"))
                    .isEqualTo("1.0");
            assertThat(read("rideout", "outbox.unwanted")).contains("\"unheard\"", "\"messages\":1");
            assertThat(read("rideout", "outbox.destinations[0].name")).isEqualTo("mail");
        });
    }

    @Test
    void retriesAreCountedOnceAndMarkedForTheCaller() throws Exception {
        HttpResponse<String> response = send(app, "/pay", null);
        assertThat(response.statusCode()).isEqualTo(500);
        assertThat(response.headers().firstValue("Rideout-Retried")).contains("true");
        await().atMost(LIMIT)
                .until(() -> Files.exists(journal)
                        && Files.readAllLines(journal).stream()
                                .anyMatch(line -> line.contains("checkout") && line.contains("gave-up")));
        assertThat(read("rideout", "circuits[?(@.name == 'checkout')].failed")).isEqualTo("[3]");
        await().atMost(LIMIT)
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(
                                read("metrics/rideout.retries?tag=dependency:checkout", "measurements[0].value"))
                        .isEqualTo("2.0"));
    }

    @Test
    void aCircuitThatOpensIsPostedToTheWebhookAndCanBeForced() throws Exception {
        Dependency fraud = app.getBean("rideout.dependencies.fraud", Dependency.class);
        assertThatThrownBy(() -> fraud.call(() -> {
                    throw new IOException("reset");
                }))
                .isInstanceOf(IOException.class);
        await().atMost(LIMIT)
                .until(() ->
                        alerts.stream().anyMatch(alert -> alert.contains("fraud") && alert.contains("circuit-opened")));

        assertThat(force(app, "fraud", "closed")).isEqualTo(200);
        assertThat(fraud.circuit().forced()).isEqualTo(CircuitHandle.Force.CLOSED);
        assertThat(force(app, "fraud", "ajar")).isEqualTo(400);
        assertThat(force(app, "nobody", "open")).isEqualTo(400);
    }

    @Test
    void withoutAGrantTheEndpointOnlyReads() throws Exception {
        String noDatabase = UNUSED
                + ",org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration,org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration";
        try (var bare = builder(Bare.class)
                .properties("spring.autoconfigure.exclude=" + noDatabase, "rideout.dependencies.mail=")
                .run()) {
            assertThat(force(bare, "mail", "open")).isEqualTo(405);
            assertThat(send(bare, "/actuator/rideout", null).body())
                    .contains("\"forced\":\"none\"")
                    .doesNotContain("outbox");
        }
    }
}
