package dev.rideout.http;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.rideout.Policy;
import dev.rideout.http.okhttp.RideoutOkHttp;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Makes the same calls to a healthy server with and without Rideout, and compares the results, the errors and what the
 * server received. The deadline is far shorter than the slow calls, which stand for ones that take minutes.
 */
@ParameterizedClass
@EnumSource(Library.class)
@Timeout(60)
class NoHarmTest {
    private static final Policy POLICY = Policy.of(Map.of("deadline", "400ms"));
    private static final URI SERVICE = URI.create("http://service.invalid");
    private static final Duration AMPLE = Duration.ofSeconds(30);

    private enum Body {
        NONE,
        SMALL,
        LARGE,
        STREAMED
    }

    /**
     * @param script the server's steps, such as {@code wait-700/status-200}
     * @param timeout the JDK request's own, or the OkHttp client's read timeout
     * @param bare how the bare client's result starts
     */
    private record Call(String method, String script, Body body, Duration timeout, String bare) {}

    private static final List<Call> CALLS = List.of(
            new Call("GET", "status-200?q=a%20b&c=%26", Body.NONE, null, "200"),
            new Call("HEAD", "status-204", Body.NONE, null, "204"),
            new Call("OPTIONS", "status-204", Body.NONE, null, "204"),
            new Call("PATCH", "status-200", Body.SMALL, null, "200"),
            new Call("GET", "wait-900/status-200", Body.NONE, null, "200"),
            new Call("POST", "wait-900/status-201", Body.SMALL, null, "201"),
            new Call("DELETE", "wait-900/status-204", Body.NONE, AMPLE, "204"),
            new Call("PUT", "slowly/status-200", Body.LARGE, null, "200"),
            new Call("POST", "slowly/status-200", Body.STREAMED, AMPLE, "200"),
            new Call("GET", "pause-900", Body.NONE, null, "200"),
            new Call("GET", "redirect-301/redirect-308/status-200", Body.NONE, null, "200"),
            new Call("POST", "redirect-303/status-200", Body.SMALL, null, "200"),
            new Call("POST", "redirect-302/status-200", Body.SMALL, null, "200"),
            new Call("PUT", "redirect-307/status-200", Body.LARGE, null, "200"),
            new Call(
                    "GET",
                    "wait-800/redirect-302/wait-800/redirect-302/wait-800/status-200",
                    Body.NONE,
                    Duration.ofSeconds(2),
                    "200"),
            new Call("GET", "status-304", Body.NONE, null, "304"),
            new Call("GET", "status-401", Body.NONE, null, "401"),
            new Call("DELETE", "status-404", Body.NONE, null, "404"),
            new Call("PUT", "status-409", Body.SMALL, null, "409"),
            new Call("PUT", "status-412", Body.SMALL, null, "412"),
            new Call("GET", "status-500", Body.NONE, null, "500"),
            new Call("POST", "status-429", Body.SMALL, null, "429"),
            new Call("POST", "status-503", Body.SMALL, null, "503"),
            new Call("POST", "wait-9000/status-200", Body.SMALL, Duration.ofSeconds(2), "Timeout"),
            new Call("PUT", "wait-9000/status-200", Body.SMALL, Duration.ofSeconds(2), "Timeout"),
            new Call("GET", "wait-9000/status-200", Body.NONE, Duration.ofSeconds(2), "Timeout"));

    @Parameter
    Library library;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<String, List<String>> received = new ConcurrentHashMap<>();

    private interface Sender {
        String send(URI uri, Call call, String id) throws Exception;
    }

    @AfterEach
    void stop() {
        threads.shutdownNow();
    }

    @Test
    void callsToAHealthyServerEndAlikeAndArriveAlike() throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 256);
        server.setExecutor(threads);
        server.createContext("/", this::answer);
        server.start();
        URI origin = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
        try (RideoutHttp rideout = RideoutHttp.builder()
                .policy(POLICY)
                .service(Service.at(SERVICE).endpoint(origin).build())
                .build()) {
            Sender wrapped = sender(rideout);
            var bare = start("bare", sender(null), origin);
            var sides =
                    Map.of("origin", start("origin", wrapped, origin), "service", start("service", wrapped, SERVICE));

            SoftAssertions softly = new SoftAssertions();
            for (int i = 0; i < CALLS.size(); i++) {
                String expected = bare.get(i).get();
                assertThat(expected)
                        .as("%s", CALLS.get(i))
                        .contains(CALLS.get(i).bare());
                for (var side : sides.entrySet()) {
                    String which = side.getKey() + ": " + CALLS.get(i);
                    softly.assertThat(side.getValue().get(i).get()).as(which).isEqualTo(expected);
                    softly.assertThat(received.get(side.getKey() + i))
                            .as(which)
                            .isNotEmpty()
                            .isEqualTo(received.get("bare" + i));
                }
            }
            softly.assertAll();
        } finally {
            server.stop(0);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"1.1", "1.0"})
    void aPostFollowsAServersClosingOfAnIdleConnection(String version) throws Exception {
        AtomicInteger requests = new AtomicInteger();
        Sender client = sender(RideoutHttp.builder().policy(POLICY).build());
        try (ServerSocket server = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
            URI uri = URI.create("http://127.0.0.1:" + server.getLocalPort());
            for (int i = 0; i < 3; i++) {
                Future<String> result =
                        threads.submit(() -> client.send(uri, new Call("POST", "", Body.NONE, null, ""), ""));
                server.setSoTimeout(5000);
                try (Socket socket = server.accept()) {
                    var lines = new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII));
                    assertThat(lines.lines()
                                    .takeWhile(line -> !line.isEmpty())
                                    .toList()
                                    .get(0))
                            .startsWith("POST");
                    requests.incrementAndGet();
                    socket.getOutputStream()
                            .write(("HTTP/" + version + " 200 OK\r\nContent-Length: 0\r\n\r\n").getBytes(US_ASCII));
                    assertThat(result.get()).startsWith("200");
                }
                // The client is idle for a while, as it is whenever a keep-alive timeout runs out. HTTP/1.0 closes at
                // once.
                TimeUnit.MILLISECONDS.sleep(version.equals("1.1") ? 100 : 0);
            }
        }
        assertThat(requests).hasValue(3);
    }

    private List<Future<String>> start(String side, Sender sender, URI origin) {
        List<Future<String>> results = new ArrayList<>();
        for (Call call : CALLS) {
            String id = side + results.size();
            results.add(threads.submit(() -> {
                try {
                    return sender.send(origin.resolve("/" + call.script()), call, id);
                } catch (IOException | ExecutionException e) {
                    return (e instanceof ExecutionException ? e.getCause() : e)
                            .getClass()
                            .getName();
                }
            }));
        }
        return results;
    }

    /** Without {@code rideout}, the library as it comes. */
    private Sender sender(RideoutHttp rideout) {
        if (library == Library.OKHTTP) {
            OkHttpClient client = new OkHttpClient();
            return okHttp(rideout == null ? client : RideoutOkHttp.wrap(client, rideout));
        }
        HttpClient client = HttpClient.newBuilder()
                .followRedirects(HttpClient.Redirect.NORMAL)
                .build();
        return jdk(rideout == null ? client : rideout.client(client));
    }

    private Sender jdk(HttpClient client) {
        return (uri, call, id) -> {
            byte[] bytes = bytes(call.body());
            HttpRequest.Builder request = HttpRequest.newBuilder(uri)
                    .headers("Call", id, "Authorization", "Bearer t")
                    .method(
                            call.method(),
                            switch (call.body()) {
                                case NONE -> BodyPublishers.noBody();
                                case SMALL, LARGE -> BodyPublishers.ofByteArray(bytes);
                                case STREAMED -> BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(bytes));
                            });
            if (call.timeout() != null) {
                request.timeout(call.timeout());
            }
            HttpResponse<String> response = library == Library.JDK_SEND
                    ? client.send(request.build(), BodyHandlers.ofString())
                    : client.sendAsync(request.build(), BodyHandlers.ofString()).get();
            return describe(
                    response.statusCode(),
                    response.headers().map(),
                    response.body(),
                    response.uri(),
                    response.request().timeout(),
                    response.previousResponse().map(HttpResponse::statusCode));
        };
    }

    private static Sender okHttp(OkHttpClient client) {
        return (uri, call, id) -> {
            Request request = new Request.Builder()
                    .url(uri.toString())
                    .header("Call", id)
                    .header("Authorization", "Bearer t")
                    .method(
                            call.method(),
                            call.body() == Body.NONE && !call.method().equals("POST") ? null : okBody(call.body()))
                    .build();
            OkHttpClient timed = call.timeout() == null
                    ? client
                    : client.newBuilder().readTimeout(call.timeout()).build();
            try (Response response = timed.newCall(request).execute()) {
                return describe(
                        response.code(),
                        response.headers().toMultimap(),
                        response.body().string(),
                        response.request().url(),
                        response.priorResponse() != null);
            }
        };
    }

    private static RequestBody okBody(Body body) {
        return body != Body.STREAMED
                ? RequestBody.create(bytes(body))
                : new RequestBody() {
                    @Override
                    public MediaType contentType() {
                        return null;
                    }

                    @Override
                    public void writeTo(BufferedSink sink) throws IOException {
                        sink.write(bytes(body));
                    }
                };
    }

    private static byte[] bytes(Body body) {
        byte[] bytes = new byte[body == Body.NONE ? 0 : body == Body.SMALL ? 100 : 1 << 20];
        new Random(1).nextBytes(bytes);
        return bytes;
    }

    private static String describe(Object first, Map<String, List<String>> headers, Object... rest) {
        Map<String, List<String>> lasting = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        lasting.putAll(headers);
        lasting.remove("Date");
        lasting.remove("Call");
        return first + " " + lasting + " " + Arrays.toString(rest);
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            String path = exchange.getRequestURI().getPath();
            int digest = 0;
            InputStream upload = exchange.getRequestBody();
            for (byte[] piece = upload.readNBytes(1 << 17); piece.length > 0; piece = upload.readNBytes(1 << 17)) {
                digest = 31 * digest + Arrays.hashCode(piece);
                TimeUnit.MILLISECONDS.sleep(path.startsWith("/slowly") ? 100 : 0);
            }
            received.computeIfAbsent(exchange.getRequestHeaders().getFirst("Call"), id -> new CopyOnWriteArrayList<>())
                    .add(describe(
                            exchange.getRequestMethod(),
                            exchange.getRequestHeaders(),
                            exchange.getRequestURI(),
                            digest));
            follow(exchange, path.substring(1).replace("slowly/", ""));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void follow(HttpExchange exchange, String script) throws IOException, InterruptedException {
        String[] step = script.split("[-/]", 3);
        int number = Integer.parseInt(step[1]);
        switch (step[0]) {
            case "wait" -> {
                TimeUnit.MILLISECONDS.sleep(number);
                follow(exchange, step[2]);
            }
            case "redirect" -> {
                exchange.getResponseHeaders().add("Location", "/" + step[2]);
                exchange.sendResponseHeaders(number, -1);
            }
            case "pause" -> {
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write("before, ".getBytes(UTF_8));
                exchange.getResponseBody().flush();
                TimeUnit.MILLISECONDS.sleep(number);
                exchange.getResponseBody().write("after".getBytes(UTF_8));
            }
            default -> {
                exchange.getResponseHeaders().add("Retry-After", "1");
                boolean empty = number == 204 || number == 304;
                exchange.sendResponseHeaders(number, empty ? -1 : script.length());
                if (!empty) {
                    exchange.getResponseBody().write(script.getBytes(UTF_8));
                }
            }
        }
    }
}
