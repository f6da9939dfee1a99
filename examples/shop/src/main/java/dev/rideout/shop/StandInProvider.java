package dev.rideout.shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import org.springframework.context.annotation.Lazy;
import org.springframework.stereotype.Component;
import tools.jackson.databind.json.JsonMapper;

/**
 * A payment provider on loopback, started only if {@code shop.payments.url} is not set. It declines more than 1,000.00.
 * When an amount ends in .13, it takes the charge and hangs up without a reply. Leave it out of your copy.
 */
@Lazy
@Component
class StandInProvider implements AutoCloseable {
    private static final long MOST_CENTS = 100_000;
    private static final int MOST_KEYS = 10_000;

    private final JsonMapper json;
    private final HttpServer server;
    // Only the server's one thread uses this.
    private final Map<String, String> chargeByKey = new LinkedHashMap<>();

    StandInProvider(JsonMapper json) throws IOException {
        this.json = json;
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/charges", this::charge);
        server.start();
    }

    public URI url() {
        return URI.create("http://127.0.0.1:" + server.getAddress().getPort());
    }

    private void charge(HttpExchange exchange) throws IOException {
        try (exchange) {
            var request = json.readValue(exchange.getRequestBody().readAllBytes(), PaymentProvider.ChargeRequest.class);
            if (request.cents() > MOST_CENTS) {
                exchange.sendResponseHeaders(402, -1);
                return;
            }
            String key = exchange.getRequestHeaders().getFirst("Idempotency-Key");
            boolean isNew = !chargeByKey.containsKey(key);
            String id = chargeByKey.computeIfAbsent(key, unused -> "ch-" + UUID.randomUUID());
            if (chargeByKey.size() > MOST_KEYS) {
                chargeByKey.remove(chargeByKey.keySet().iterator().next());
            }
            if (isNew && request.cents() % 100 == 13) {
                return;
            }
            byte[] body = json.writeValueAsBytes(new PaymentProvider.Charge(id));
            exchange.getResponseHeaders().set("Content-Type", "application/json");
            exchange.sendResponseHeaders(201, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
