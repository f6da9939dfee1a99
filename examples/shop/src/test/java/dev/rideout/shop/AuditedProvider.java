package dev.rideout.shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A payment provider that takes money once for each key, and keeps a ledger. It hangs up after its third charge. */
final class AuditedProvider implements AutoCloseable {
    /** One line of the ledger, or of the shop's books. */
    record Entry(UUID order, long cents, String charge) {}

    private final Map<String, Entry> ledger = new ConcurrentHashMap<>();
    private final AtomicInteger hangUps = new AtomicInteger();
    private final HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

    AuditedProvider() throws IOException {
        server.createContext("/charges", this::charge);
        server.start();
    }

    private void charge(HttpExchange exchange) throws IOException {
        try (exchange) {
            JsonNode request =
                    JsonMapper.shared().readTree(exchange.getRequestBody().readAllBytes());
            Entry fresh = new Entry(
                    UUID.fromString(request.get("order").asString()),
                    request.get("cents").asLong(),
                    "ch-" + ledger.size());
            String key = exchange.getRequestHeaders().getFirst("Idempotency-Key");
            Entry known = ledger.putIfAbsent(key != null ? key : fresh.charge(), fresh);
            if (known == null && ledger.size() == 3) {
                hangUps.incrementAndGet();
                return;
            }
            byte[] body = JsonMapper.shared().writeValueAsBytes(Map.of("id", (known != null ? known : fresh).charge()));
            exchange.getResponseHeaders().set("Content-Type", "application/json");
            exchange.sendResponseHeaders(201, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    List<Entry> ledger() {
        return List.copyOf(ledger.values());
    }

    int hangUps() {
        return hangUps.get();
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
