package dev.rideout.cli.monitor;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.rideout.CircuitHandle;
import dev.rideout.CircuitHandle.Force;
import dev.rideout.CircuitHandle.Kind;
import dev.rideout.CircuitState;
import dev.rideout.Circuits;
import dev.rideout.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * What the port answers. Only a scrape may wait for the database, and briefly.
 *
 * @param local whether the port is for this machine alone
 */
record Pages(Supplier<String> scrape, Circuits circuits, BooleanSupplier running, Access access, boolean local)
        implements HttpHandler {
    private static final int LONGEST_NAME = 1024;
    private static final Map<String, Force> ORDERS =
            Map.of("/circuits/open", Force.OPEN, "/circuits/close", Force.CLOSED, "/circuits/release", Force.NONE);

    private record Answer(int status, String type, String body) {
        static Answer json(int status, ObjectNode body) {
            return new Answer(status, "application/json", body + "\n");
        }

        static Answer error(int status, String message) {
            return json(status, object().put("error", message));
        }
    }

    @Override
    public void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            Answer answer = answer(exchange);
            exchange.getResponseHeaders().set("Content-Type", answer.type);
            exchange.getResponseHeaders().set("Cache-Control", "no-store");
            exchange.getResponseHeaders().set("X-Content-Type-Options", "nosniff");
            if (exchange.getRequestMethod().equals("HEAD")) {
                exchange.sendResponseHeaders(answer.status, -1);
                return;
            }
            byte[] body = answer.body.getBytes(UTF_8);
            exchange.sendResponseHeaders(answer.status, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    private Answer answer(HttpExchange exchange) throws IOException {
        String path = String.valueOf(exchange.getRequestURI().getPath());
        Force order = ORDERS.get(path);
        if (order != null || path.equals("/circuits")) {
            InetAddress peer = exchange.getRemoteAddress().getAddress();
            Optional<String> refusal = order == null
                    ? access.refusal(peer, exchange.getRequestHeaders())
                    : access.refusalOfOrder(peer, exchange.getRequestHeaders());
            if (refusal.isPresent()) {
                return Answer.error(403, refusal.get());
            }
        } else if (local
                && exchange.getRequestHeaders().containsKey("Host")
                && !Access.namesLoopback(exchange.getRequestHeaders())) {
            return Answer.error(403, "This port answers to 127.0.0.1 and localhost. To open it, set monitor.host.");
        }
        List<String> methods = order == null ? List.of("GET", "HEAD") : List.of("POST");
        if (!methods.contains(exchange.getRequestMethod())) {
            exchange.getResponseHeaders().set("Allow", String.join(", ", methods));
            return Answer.error(405, "Use " + methods.get(0) + ".");
        } else if (order != null) {
            return force(order, exchange.getRequestBody().readNBytes(LONGEST_NAME + 1));
        }
        return switch (path) {
            case "/metrics" -> new Answer(200, "text/plain; version=0.0.4; charset=utf-8", scrape.get());
            case "/health" -> health(false);
            case "/ready" -> health(true);
            case "/circuits" -> Answer.json(200, describe(object(), switchable()));
            default -> Answer.error(404, "There are /metrics, /health and /ready.");
        };
    }

    /** A restart mends no outage, so only readiness fails, and only for the database. */
    private Answer health(boolean readiness) {
        List<CircuitHandle> all = switchable();
        List<Kind> away = all.stream()
                .filter(circuit -> circuit.state() != CircuitState.CLOSED && circuit.state() != CircuitState.RAMPING)
                .map(CircuitHandle::kind)
                .toList();
        boolean started = running.getAsBoolean();
        boolean ready = started && !away.contains(Kind.JDBC);
        String status = !started ? "starting" : !ready ? "waiting" : away.isEmpty() ? "up" : "degraded";
        return Answer.json(readiness && !ready ? 503 : 200, describe(object().put("status", status), all));
    }

    private Answer force(Force order, byte[] body) {
        if (body.length > LONGEST_NAME) {
            return Answer.error(413, "A circuit's name has at most " + LONGEST_NAME + " bytes.");
        } else if (!running.getAsBoolean()) {
            // Each try to reach the database has a new circuit, which would forget the order.
            return Answer.error(409, "The relay is waiting for its database, and has no circuits yet.");
        }
        String name = new String(body, UTF_8);
        List<CircuitHandle> all = switchable();
        List<CircuitHandle> named =
                all.stream().filter(circuit -> circuit.name().equals(name)).toList();
        if (named.isEmpty()) {
            List<String> names = all.stream().map(CircuitHandle::name).toList();
            return Answer.error(404, "The relay has no circuit of that name. It has: " + String.join(", ", names));
        }
        named.forEach(circuit -> circuit.force(order));
        return Answer.json(200, describe(object(), named));
    }

    /** The relay's own circuit only carries events. */
    private List<CircuitHandle> switchable() {
        return circuits.all().stream()
                .filter(circuit -> circuit.kind() != Kind.RELAY)
                .toList();
    }

    private static ObjectNode describe(ObjectNode into, List<CircuitHandle> circuits) {
        ArrayNode list = into.putArray("circuits");
        for (CircuitHandle circuit : circuits) {
            list.addObject()
                    .put("name", circuit.name())
                    .put("kind", Settings.word(circuit.kind()))
                    .put("state", Settings.word(circuit.state()))
                    .put("forced", Settings.word(circuit.forced()))
                    .put("waiting", circuit.waiting());
        }
        return into;
    }

    private static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }
}
