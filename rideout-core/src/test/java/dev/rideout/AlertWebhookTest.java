package dev.rideout;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class AlertWebhookTest {
    private static final Event.Alert ALERT =
            new Event.Alert("db", Instant.EPOCH, Event.Alert.Kind.CIRCUIT_OPENED, "It opened.");

    private final List<JsonNode> posts = new CopyOnWriteArrayList<>();
    private final List<String> keys = new CopyOnWriteArrayList<>();
    private final Queue<Integer> statuses = new ConcurrentLinkedQueue<>();
    private HttpServer receiver;
    private URI alertUrl;

    @BeforeEach
    void start() throws IOException {
        receiver = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        receiver.createContext("/", exchange -> {
            keys.add(exchange.getRequestHeaders().getFirst("Idempotency-Key"));
            posts.add(new ObjectMapper()
                    .readTree(new String(exchange.getRequestBody().readAllBytes(), UTF_8)));
            exchange.sendResponseHeaders(statuses.isEmpty() ? 204 : statuses.remove(), -1);
            exchange.close();
        });
        receiver.start();
        alertUrl = URI.create("http://127.0.0.1:" + receiver.getAddress().getPort() + "/token");
    }

    @AfterEach
    void stop() {
        receiver.stop(0);
    }

    @Test
    void anOutageThatFlapsPostsOnceAsItOpensAndOnceAsItRecovers() {
        Bench bench = new Bench();
        AtomicBoolean up = new AtomicBoolean();
        Dependency payments = bench.dependency("max-attempts=1");
        // docs:begin alert-webhook
        payments.addListener(AlertWebhook.to(alertUrl));
        // docs:end

        for (int second = 0; second < 120; second++) {
            up.set(second >= 60);
            payments.withFallback(failure -> "no").callIdempotent(() -> {
                if (!up.get()) {
                    throw new UncheckedIOException(new ConnectException());
                }
                return "ok";
            });
            bench.clock.advance(ofSeconds(1));
        }

        assertThat(bench.states()).filteredOn(CircuitState.OPEN::equals).hasSizeGreaterThan(3);
        Awaitility.await().until(() -> posts.size() >= 2);
        assertThat(posts).extracting(post -> post.get("kind").asText()).containsExactly("circuit-opened", "recovered");
        assertThat(posts.get(0).get("text").asText()).startsWith("remote: The circuit opened");
        assertThat(keys).doesNotHaveDuplicates();
    }

    @Test
    void aReceiverInTroubleGetsTheSameAlertAgainUnderTheSameKey() {
        statuses.addAll(List.of(503, 500, 429, 502, 503, 503));

        new AlertWebhook(alertUrl, new VirtualClock()).on(ALERT);

        assertThat(posts).hasSize(7).containsOnly(posts.get(0));
        assertThat(keys).containsOnly(posts.get(0).get("id").asText());
    }

    @Test
    void aRefusalIsNotRepeated() {
        statuses.add(404);

        new AlertWebhook(alertUrl, new VirtualClock()).on(ALERT);

        assertThat(posts).hasSize(1);
    }

    @Test
    void aBadUrlIsRefusedWithoutBeingShown() {
        assertThatThrownBy(() -> AlertWebhook.to(URI.create("https://app:hunter2@127.0.0.1/")))
                .isInstanceOf(IllegalArgumentException.class)
                .message()
                .doesNotContain("hunter2");
    }
}
