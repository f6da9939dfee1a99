package dev.rideout.spring.remote;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * A server whose paths are scripts: {@code /a/503,drop,200} answers its first request with 503, drops the connection of
 * its second, and answers the rest with 200.
 */
final class Upstream implements AutoCloseable {
    record Received(String path, @Nullable String key, String body) {}

    static final Duration SLOW = Duration.ofMillis(600);

    /** Completes when the headers of an upload to {@code /live/…} have arrived. */
    final CompletableFuture<Boolean> liveUploadBegan = new CompletableFuture<>();

    final Set<InetAddress> callers = ConcurrentHashMap.newKeySet();

    private final List<Received> received = new CopyOnWriteArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final CountDownLatch closed = new CountDownLatch(1);
    private final HttpServer server;

    Upstream() {
        this(0, null);
    }

    Upstream(int port, @Nullable SSLContext tls) {
        try {
            var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
            server = tls == null ? HttpServer.create(address, 0) : HttpsServer.create(address, 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (server instanceof HttpsServer secure && tls != null) {
            secure.setHttpsConfigurator(new HttpsConfigurator(tls));
        }
        server.setExecutor(threads);
        server.createContext("/", this::answer);
        server.start();
    }

    int port() {
        return server.getAddress().getPort();
    }

    String url(String path) {
        return (server instanceof HttpsServer ? "https" : "http") + "://127.0.0.1:" + port() + path;
    }

    List<Received> received(String path) {
        return received.stream().filter(request -> request.path.equals(path)).toList();
    }

    private void answer(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        callers.add(exchange.getRemoteAddress().getAddress());
        if (path.startsWith("/live/")) {
            liveUploadBegan.complete(true);
        }
        String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
        received.add(new Received(path, exchange.getRequestHeaders().getFirst("Idempotency-Key"), body));
        String[] script = path.substring(path.lastIndexOf('/') + 1).split(",", -1);
        String step = script[Math.min(received(path).size(), script.length) - 1];
        try (exchange) {
            switch (step) {
                case "drop" -> {}
                case "slow" -> {
                    Thread.sleep(SLOW.toMillis());
                    exchange.sendResponseHeaders(204, -1);
                }
                case "hang" -> closed.await();
                case "stall" -> {
                    exchange.sendResponseHeaders(200, 0);
                    exchange.getResponseBody().write(new byte[16]);
                    exchange.getResponseBody().flush();
                    closed.await();
                }
                default -> {
                    exchange.getResponseHeaders().add("Location", path);
                    exchange.sendResponseHeaders(Integer.parseInt(step), 2);
                    exchange.getResponseBody().write("ok".getBytes(UTF_8));
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        closed.countDown();
        server.stop(0);
        threads.shutdown();
    }
}
