package dev.rideout.benchmarks;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.okhttp.RideoutOkHttp;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;

/**
 * A GET of 1 KiB over HTTP/1.1 on loopback, beside the same client without Rideout. The server does no work, so this is
 * the largest share that Rideout can have of a request. Both sides limit the wait for an answer to 10 s.
 */
public final class HttpBenchmark {
    private static final int BODY = 1024;
    private static final double TARGET = 0.95;
    private static final Duration ROUND = Duration.ofMillis(80);

    private HttpBenchmark() {}

    public static void main(String[] args) throws Exception {
        // Otherwise the body waits for the delayed acknowledgement of the headers.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        byte[] body = new byte[BODY];
        server.createContext("/", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, BODY);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        try {
            InetSocketAddress address = server.getAddress();
            URI uri = new URI("http", null, address.getHostString(), address.getPort(), "/", null, null);
            Round.Work jdk = get(jdkClient(), uri);
            Round.Work ourJdk = get(RideoutHttp.wrap(jdkClient()), uri);
            Round.Work ok = get(new OkHttpClient(), uri);
            Round.Work ourOk = get(RideoutOkHttp.wrap(new OkHttpClient()), uri);
            compare("GET, JDK client, 8 threads", 8, ourJdk, jdk);
            compare("GET, JDK client, 1 thread", 1, ourJdk, jdk);
            compare("GET, OkHttp, 8 threads", 8, ourOk, ok);
            compare("GET, OkHttp, 1 thread", 1, ourOk, ok);
        } finally {
            server.stop(0);
        }
    }

    private static void compare(String row, int threads, Round.Work ours, Round.Work bare) throws Exception {
        new Comparison(Duration.ofSeconds(40), 41)
                .print(row, TARGET, () -> Round.of(threads, ROUND, ours), () -> Round.of(threads, ROUND, bare));
    }

    private static HttpClient jdkClient() {
        return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    }

    private static Round.Work get(HttpClient client, URI uri) {
        HttpRequest request =
                HttpRequest.newBuilder(uri).timeout(Duration.ofSeconds(10)).build();
        return () -> {
            var response = client.send(request, BodyHandlers.ofByteArray());
            check(response.statusCode(), response.body());
        };
    }

    private static Round.Work get(OkHttpClient client, URI uri) {
        Request request = new Request.Builder().url(uri.toString()).build();
        return () -> {
            try (Response response = client.newCall(request).execute()) {
                check(response.code(), response.body().bytes());
            }
        };
    }

    private static void check(int status, byte[] body) {
        if (status != 200 || body.length != BODY) {
            throw new IllegalStateException("The answer was " + status + " with " + body.length + " bytes");
        }
    }
}
