package dev.rideout.outbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLDecoder;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import javax.net.ssl.SSLContext;

/** An HTTP server on loopback that records its requests, and can stop and start on one port. */
final class WebhookReceiver implements AutoCloseable {
    private static final String HOST = "127.0.0.1";

    @SuppressWarnings("ArrayRecordComponent")
    record Request(String method, URI uri, Headers headers, byte[] body) {
        String header(String name) {
            return headers.getFirst(name);
        }
    }

    interface Answer {
        void give(Request request, HttpExchange exchange) throws IOException, InterruptedException;
    }

    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final SSLContext tls;
    private volatile Answer answer = (request, exchange) -> exchange.sendResponseHeaders(204, -1);
    private HttpServer server;
    private int port;

    /** With a context, it speaks TLS and demands a client certificate. */
    WebhookReceiver(SSLContext tls) throws IOException {
        this.tls = tls;
        for (int attempt = 1; server == null; attempt++) {
            // Below the ephemeral range, or an outgoing connection could take the port while the server is down.
            port = ThreadLocalRandom.current().nextInt(10_000, 32_000);
            try {
                start();
            } catch (BindException e) {
                if (attempt == 100) {
                    throw e;
                }
            }
        }
    }

    // docs:begin webhook-decode
    static String decode(String text) {
        boolean encoded = text.regionMatches(true, 0, "UTF-8''", 0, 7);
        return encoded ? URLDecoder.decode(text.substring(7), UTF_8) : text;
    }
    // docs:end

    String url() {
        return (tls == null ? "http://" : "https://") + HOST + ":" + port;
    }

    List<Request> requests() {
        return List.copyOf(requests);
    }

    void answer(Answer answer) {
        this.answer = answer;
    }

    @SuppressWarnings("AddressSelection") // a literal
    void start() throws IOException {
        InetSocketAddress address = new InetSocketAddress(HOST, port);
        server = tls == null ? HttpServer.create(address, 256) : secure(address);
        server.setExecutor(threads);
        server.createContext("/", this::serve);
        server.start();
    }

    /** Closes the port and every connection, whatever is under way. */
    void stop() {
        if (server != null) {
            server.stop(0);
            server = null;
        }
    }

    @Override
    public void close() {
        stop();
        threads.shutdownNow();
    }

    private HttpServer secure(InetSocketAddress address) throws IOException {
        HttpsServer secure = HttpsServer.create(address, 256);
        secure.setHttpsConfigurator(new HttpsConfigurator(tls) {
            @Override
            public void configure(HttpsParameters parameters) {
                var demanding = tls.getDefaultSSLParameters();
                demanding.setNeedClientAuth(true);
                parameters.setSSLParameters(demanding);
            }
        });
        return secure;
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            Request request = new Request(
                    exchange.getRequestMethod(),
                    exchange.getRequestURI(),
                    exchange.getRequestHeaders(),
                    exchange.getRequestBody().readAllBytes());
            requests.add(request);
            answer.give(request, exchange);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        }
    }
}
