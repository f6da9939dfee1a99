package dev.rideout.examples;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.rideout.http.RideoutHttp;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** A payment service takes a charge and hangs up without a reply. Only a POST with a key is sent again. */
public final class HttpRetry {
    private final Set<String> charges = ConcurrentHashMap.newKeySet();
    private final AtomicInteger requests = new AtomicInteger();

    private HttpRetry() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        HttpRetry payments = new HttpRetry();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/charges", payments::charge);
        server.start();
        try {
            HttpClient client = RideoutHttp.wrap(HttpClient.newHttpClient());

            URI uri = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/charges");
            HttpRequest.Builder charge = HttpRequest.newBuilder(uri).POST(BodyPublishers.ofString("cents=420"));

            HttpRequest keyed =
                    charge.copy().header("Idempotency-Key", "order-7").build();
            int status = client.send(keyed, BodyHandlers.discarding()).statusCode();
            System.out.println("With a key: status " + status + ", " + payments.takeCounts());

            try {
                client.send(charge.build(), BodyHandlers.discarding());
            } catch (IOException e) {
                System.out.println("Without a key: an error, " + payments.takeCounts());
            }
        } finally {
            server.stop(0);
        }
    }

    /** Charges once for each key, and answers only a request that it has seen before. */
    private void charge(HttpExchange exchange) throws IOException {
        try (exchange) {
            exchange.getRequestBody().readAllBytes();
            requests.incrementAndGet();
            String key = exchange.getRequestHeaders().getFirst("Idempotency-Key");
            if (!charges.add(key != null ? key : UUID.randomUUID().toString())) {
                exchange.sendResponseHeaders(201, -1);
            }
        }
    }

    private String takeCounts() {
        String counts = "requests " + requests.getAndSet(0) + ", charges " + charges.size();
        charges.clear();
        return counts;
    }
}
