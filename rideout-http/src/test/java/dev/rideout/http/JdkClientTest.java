package dev.rideout.http;

import static dev.rideout.http.Loopback.redirect;
import static dev.rideout.http.Loopback.reply;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rideout.AttemptHistory;
import dev.rideout.Dependency;
import dev.rideout.Failure;
import dev.rideout.Policy;
import dev.rideout.http.Loopback.Server;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.net.Authenticator;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.PasswordAuthentication;
import java.net.ProxySelector;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.net.ssl.SSLHandshakeException;
import okhttp3.WebSocketListener;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What only the JDK's client has. */
@Timeout(30)
class JdkClientTest {
    private static final Policy QUICK = Policy.of(Map.of("backoff", "immediate"));

    @RegisterExtension
    final Loopback loopback = new Loopback();

    private final HttpClient plain = HttpClient.newBuilder()
            .sslContext(Loopback.TLS.sslContext())
            .followRedirects(HttpClient.Redirect.NORMAL)
            .build();
    private final HttpClient client = RideoutHttp.wrap(plain, QUICK);

    private static HttpRequest.Builder to(Server server) {
        return HttpRequest.newBuilder(server.uri().resolve("/"));
    }

    @Test
    void aFileHandlerSeesOnlyTheLastResponseAndAFileIsSentAgain(@TempDir Path folder) throws Exception {
        Server server = loopback.serve(reply(503).body("busy"), reply(200).body("done"));
        Path upload = Files.writeString(folder.resolve("up"), "payload");
        var response = client.send(
                to(server).PUT(BodyPublishers.ofFile(upload)).build(),
                BodyHandlers.ofFile(folder.resolve("down"), CREATE, WRITE, APPEND));
        assertThat(response.body()).hasContent("done");
        assertThat(server.seen()).extracting(r -> r.getBody().utf8()).containsExactly("payload", "payload");
    }

    @Test
    void aStreamingHandlerGetsALongBodyInOrder() throws Exception {
        var lines = IntStream.range(0, 200_000).mapToObj(Integer::toString).toList();
        Server server = loopback.serve(reply(503).body("busy"), reply(200).body(String.join("\n", lines)));
        try (var body = client.send(to(server).build(), BodyHandlers.ofLines()).body()) {
            assertThat(body.collect(Collectors.toList()).equals(lines)).isTrue();
        }
    }

    @Test
    void aDiscardedBodyThatNeverEndsLosesItsConnection() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
            var call = client.sendAsync(
                    HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.getLocalPort()))
                            .build(),
                    BodyHandlers.ofString());
            try (Socket first = server.accept()) {
                first.setSoTimeout(20_000);
                assertThat(first.getInputStream().read()).isEqualTo('G');
                first.getOutputStream()
                        .write("HTTP/1.1 503 Busy\r\nContent-Length: 9\r\n\r\nx".getBytes(StandardCharsets.US_ASCII));
                assertThat(first.getInputStream().readAllBytes()).isNotEmpty();
            }
            call.cancel(true);
        }
    }

    @Test
    void aReplacedClientEndsButOnlyAfterItsLastDownload() throws Exception {
        Server server = loopback.serve(reply(200).body("ab").throttleBody(1, 2500, MILLISECONDS), reply(200));
        Set<Thread> others = selectors();
        HttpClient renewing = RideoutHttp.builder()
                .maxConnectionAge(Duration.ofSeconds(1))
                .build()
                .client(plain);
        Set<Thread> own = selectors();
        own.removeAll(others);
        assertThat(own).hasSize(1);

        try (InputStream download =
                renewing.send(to(server).build(), BodyHandlers.ofInputStream()).body()) {
            await().until(() -> {
                renewing.send(to(server).build(), BodyHandlers.discarding());
                return server.seen().get(server.seen().size() - 1).getConnectionIndex() > 1;
            });
            assertThat(download).hasContent("ab");
        }
        await().until(() -> own.stream().noneMatch(Thread::isAlive));
        assertThat(plain.send(to(server).build(), BodyHandlers.discarding()).statusCode())
                .isEqualTo(200);
    }

    private static Set<Thread> selectors() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().endsWith("-SelectorManager"))
                .collect(Collectors.toCollection(HashSet::new));
    }

    @Test
    void copiesGetAConnectTimeoutUnlessTheClientHasOne() {
        HttpClient.Builder without = HttpClient.newBuilder();
        HttpClient.Builder with = HttpClient.newBuilder()
                .followRedirects(HttpClient.Redirect.NORMAL)
                .connectTimeout(Duration.ofSeconds(45));
        RideoutHttp rideout = RideoutHttp.builder().build();
        rideout.client(without);
        rideout.client(with);
        // The copies come from these builders.
        assertThat(without.build().connectTimeout()).contains(Duration.ofSeconds(10));
        assertThat(with.build().connectTimeout()).contains(Duration.ofSeconds(45));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @EnabledForJreRange(minVersion = 21)
    @EnabledOnOs(OS.LINUX)
    void aLocalAddressHoldsForNewConnections(boolean built) throws Exception {
        InetAddress local = InetAddress.getByName("127.0.0.2");
        HttpClient.Builder settings = HttpClient.newBuilder();
        HttpClient.Builder.class.getMethod("localAddress", InetAddress.class).invoke(settings, local);
        try (ServerSocket server = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
            RideoutHttp rideout = RideoutHttp.builder().build();
            var call = (built ? rideout.client(settings.build()) : rideout.client(settings))
                    .sendAsync(
                            HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.getLocalPort()))
                                    .DELETE()
                                    .build(),
                            BodyHandlers.discarding());
            // Each attempt goes through a copy of its own.
            for (int attempt = 0; attempt < 2; attempt++) {
                try (Socket dropped = server.accept()) {
                    assertThat(dropped.getInetAddress()).isEqualTo(local);
                }
            }
            call.cancel(true);
        }
    }

    @Test
    @EnabledForJreRange(minVersion = 21)
    @EnabledOnOs(OS.LINUX)
    void aLocalAddressHoldsBehindAProxyWhichSeesOnlyTheCallersRequests() throws Exception {
        InetAddress local = InetAddress.getByName("127.0.0.2");
        try (ServerSocket proxy = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
            HttpClient.Builder settings =
                    HttpClient.newBuilder().proxy(ProxySelector.of((InetSocketAddress) proxy.getLocalSocketAddress()));
            HttpClient.Builder.class
                    .getMethod("localAddress", InetAddress.class)
                    .invoke(settings, local);
            var call = RideoutHttp.wrap(settings.build())
                    .sendAsync(
                            HttpRequest.newBuilder(loopback.refusing()).DELETE().build(), BodyHandlers.discarding());
            for (int attempt = 0; attempt < 2; attempt++) {
                try (Socket dropped = proxy.accept()) {
                    assertThat(dropped.getInetAddress()).isEqualTo(local);
                    assertThat(dropped.getInputStream().readNBytes(6))
                            .asString()
                            .isEqualTo("DELETE");
                }
            }
            call.cancel(true);
        }
    }

    @Test
    void aLoginOutlastsTheConnectionsAgeSoAStreamIsNotChallenged() throws Exception {
        Server server = loopback.serve(reply(401).addHeader("WWW-Authenticate", "Basic realm=\"shop\""), reply(200));
        HttpClient bare = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .authenticator(new Authenticator() {
                    @Override
                    protected PasswordAuthentication getPasswordAuthentication() {
                        return new PasswordAuthentication("ann", "secret".toCharArray());
                    }
                })
                .build();
        VirtualClock clock = new VirtualClock();
        HttpClient wrapped = RideoutHttp.builder().clock(clock).build().client(bare);
        wrapped.sendAsync(to(server).build(), BodyHandlers.discarding()).join();
        clock.advance(Duration.ofMinutes(2));
        InputStream once = new ByteArrayInputStream(new byte[100]);
        wrapped.sendAsync(
                        to(server)
                                .POST(BodyPublishers.ofInputStream(() -> once))
                                .build(),
                        BodyHandlers.discarding())
                .join();
        assertThat(server.seen())
                .extracting(request -> request.getHeaders().get("Authorization") != null)
                .containsExactly(false, true, true);
    }

    @Test
    void aUsedStreamNeverGoesOutEmptyAfterARedirect() throws Exception {
        Server target = loopback.serve(reply(200));
        Server server = loopback.serve(redirect(307, target.uri()));
        InputStream once = new ByteArrayInputStream(new byte[100]);
        assertThatIOException()
                .isThrownBy(() -> client.send(
                        to(server).PUT(BodyPublishers.ofInputStream(() -> once)).build(), BodyHandlers.discarding()));

        var fresh = to(server).PUT(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(new byte[100])));
        HttpResponse<Void> response = client.send(fresh.build(), BodyHandlers.discarding());
        assertThat(response.previousResponse().orElseThrow().statusCode()).isEqualTo(307);
        assertThat(target.seen())
                .filteredOn(r -> r.getFailure() == null)
                .extracting(r -> r.getBodySize())
                .containsExactly(100L);
    }

    @Test
    void withAnAuthenticatorAConnectFailureProvesNothing() throws Exception {
        HttpClient challenged = RideoutHttp.wrap(
                HttpClient.newBuilder().authenticator(new Authenticator() {}).build(), QUICK);
        HttpRequest post = HttpRequest.newBuilder(loopback.refusing())
                .POST(BodyPublishers.noBody())
                .build();
        assertThatIOException()
                .isThrownBy(() -> challenged.send(post, BodyHandlers.discarding()))
                .satisfies(e -> assertThat(AttemptHistory.of(e).get(0).count()).isEqualTo(1));
    }

    @Test
    void anUntrustedCertificateIsNotRetried() throws Exception {
        Server server = loopback.serve(true, reply(200));
        assertThatThrownBy(() -> RideoutHttp.wrap(HttpClient.newHttpClient())
                        .send(to(server).build(), BodyHandlers.discarding()))
                .isInstanceOf(SSLHandshakeException.class)
                .satisfies(e -> assertThat(AttemptHistory.of(e)).isEmpty());
    }

    @Test
    void aRequestsOwnTimeoutOutranksTheAttemptTimeout() throws Exception {
        Server server = loopback.serve(reply(200).headersDelay(300, MILLISECONDS));
        HttpClient hasty = RideoutHttp.wrap(plain, QUICK.with(Map.of("attempt-timeout", "10ms")));
        hasty.sendAsync(to(server).timeout(Duration.ofSeconds(20)).build(), BodyHandlers.discarding())
                .get();
        assertThat(server.seen()).hasSize(1);
    }

    @Test
    void neitherASecondWrapperNorAnOuterCallMultipliesRetries() throws Exception {
        Server server = loopback.serve(reply(503));
        HttpClient twice = RideoutHttp.wrap(client, QUICK);
        Dependency.builder("outer", QUICK)
                .onResult(HttpResponse.class, r -> Failure.maybeApplied())
                .build()
                .callIdempotent(() -> twice.send(to(server).build(), BodyHandlers.discarding()));
        assertThat(server.seen()).hasSize(3);
    }

    @Test
    void pushPromisesReachTheirHandler() throws Exception {
        try (Http2Server server = new Http2Server(Http2Server.First.ANSWERED_WITH_A_PUSH)) {
            var pushed = new ConcurrentHashMap<HttpRequest, CompletableFuture<HttpResponse<String>>>();
            var handler = HttpResponse.PushPromiseHandler.of(request -> BodyHandlers.ofString(), pushed);
            client.sendAsync(HttpRequest.newBuilder(server.uri()).build(), BodyHandlers.ofString(), handler)
                    .get();
            assertThat(pushed.values())
                    .extracting(each -> each.join().uri().getPath())
                    .containsExactly("/index.html");
        }
    }

    @Test
    void webSocketsPassThrough() throws Exception {
        Server server = loopback.serve(reply(101).webSocketUpgrade(new WebSocketListener() {}));
        WebSocket socket = client.newWebSocketBuilder()
                .buildAsync(URI.create("ws://" + server.uri().getAuthority()), new WebSocket.Listener() {})
                .get();
        assertThat(socket.isOutputClosed()).isFalse();
        socket.abort();
    }

    @Test
    @EnabledForJreRange(minVersion = 21)
    void closingEndsTheWrapperAndTheWrappedClient() throws Exception {
        Server server = loopback.serve(Loopback.hangUp(), reply(200));
        client.send(to(server).DELETE().build(), BodyHandlers.discarding());
        HttpClient.class.getMethod("close").invoke(client);

        assertThat(HttpClient.class.getMethod("isTerminated").invoke(client)).isEqualTo(true);
        assertThat(HttpClient.class.getMethod("isTerminated").invoke(plain)).isEqualTo(true);
        assertThatIOException().isThrownBy(() -> client.send(to(server).build(), BodyHandlers.discarding()));
        assertThat(server.seen()).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aResponseSaysOfItselfWhatTheBareClientsDoes(boolean tls) throws Exception {
        Server server =
                loopback.serve(tls, reply(201).addHeader("Colour", "red").body("made"));
        HttpRequest request = HttpRequest.newBuilder(server.uri().resolve("/a")).build();
        var bare = plain.send(request, BodyHandlers.ofString());
        var ours = client.send(request, BodyHandlers.ofString());
        assertThat(ours)
                .hasToString(bare.toString())
                .returns(bare.body(), HttpResponse::body)
                .returns(bare.headers(), HttpResponse::headers)
                .returns(bare.version(), HttpResponse::version)
                .returns(bare.uri(), HttpResponse::uri)
                .returns("GET", response -> response.request().method())
                .returns(bare.previousResponse(), HttpResponse::previousResponse)
                .returns(tls, response -> response.sslSession().isPresent());
    }
}
