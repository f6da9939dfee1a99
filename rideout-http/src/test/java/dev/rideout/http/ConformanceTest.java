package dev.rideout.http;

import static dev.rideout.http.Loopback.hangUp;
import static dev.rideout.http.Loopback.redirect;
import static dev.rideout.http.Loopback.reply;
import static dev.rideout.http.Loopback.silence;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rideout.AttemptHistory;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.http.Http2Server.First;
import dev.rideout.http.Library.Answer;
import dev.rideout.http.Library.Client;
import dev.rideout.http.Loopback.Server;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import mockwebserver3.RecordedRequest;
import mockwebserver3.SocketEffect;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every library must do, against real servers. */
@ParameterizedClass
@EnumSource(Library.class)
@Timeout(30)
class ConformanceTest {
    private static final URI PAYMENTS = URI.create("http://payments.invalid");
    private static final Policy QUICK = Policy.of(Map.of("backoff", "immediate"));
    private static final Policy IMPATIENT = QUICK.with(Map.of("attempt-timeout", "400ms"));

    @RegisterExtension
    final Loopback loopback = new Loopback();

    @Parameter
    Library library;

    private Client client() {
        return client(QUICK);
    }

    private Client client(Policy policy) {
        return library.client(RideoutHttp.builder().policy(policy).build());
    }

    private Client client(Service.Builder service) {
        return library.client(
                RideoutHttp.builder().policy(QUICK).service(service.build()).build());
    }

    @Test
    void aPostWhoseReplyIsLostIsSentOnce() throws Exception {
        Server server = loopback.serve(hangUp(), reply(200));
        assertThatIOException().isThrownBy(() -> client().send("POST", server.uri()));
        assertThat(server.seen()).hasSize(1);
    }

    @Test
    void aKeyedPostIsSentAgainWholeWithItsKey() throws Exception {
        Server server = loopback.serve(hangUp(), reply(409), reply(201));
        Client client = library.client(RideoutHttp.builder()
                .policy(QUICK)
                .generateKeysFor(server.uri())
                .build());

        assertThat(client.send("POST", server.uri()).status()).isEqualTo(201);
        assertThat(server.seen()).extracting(r -> r.getBody().utf8()).hasSize(3).containsOnly(Library.BODY);
        assertThat(server.seen().stream()
                        .map(r -> r.getHeaders().get("Idempotency-Key"))
                        .distinct())
                .hasSize(1)
                .doesNotContainNull();
    }

    @Test
    void aConnectFailureIsRetriedForAPost() throws Exception {
        URI down = loopback.refusing();
        assertThatThrownBy(() -> client().send("POST", down))
                .isInstanceOf(ConnectException.class)
                .satisfies(e -> assertThat(AttemptHistory.of(e).get(0).count()).isEqualTo(3));
    }

    @ParameterizedTest
    @ValueSource(ints = {303, 307})
    void aConnectFailureAfterARedirectDoesNotRepeatAPost(int status) throws Exception {
        Server server = loopback.serve(redirect(status, loopback.refusing()));
        assertThatThrownBy(() -> client().send("POST", server.uri())).isInstanceOf(ConnectException.class);
        assertThat(server.seen()).hasSize(1);
    }

    @Test
    void redirectsChangeTheMethodAndDropCredentialsAsUsual() throws Exception {
        Server other = loopback.serve(reply(200).body("done"));
        Server server = loopback.serve(redirect(307, "/again"), redirect(303, other.uri()));

        assertThat(client().send("POST", server.uri().resolve("/"), "Authorization", "Bearer t")
                        .body())
                .isEqualTo("done");
        assertThat(server.seen().get(1).getBody().utf8()).isEqualTo(Library.BODY);
        assertThat(server.seen().get(1).getHeaders().get("Authorization")).isEqualTo("Bearer t");
        assertThat(other.seen().get(0).getMethod()).isEqualTo("GET");
        assertThat(other.seen().get(0).getHeaders().get("Authorization")).isNull();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theLastResponseIsReturnedWholeAfterLongOnesWereDiscarded(boolean http2) throws Exception {
        String text = "x".repeat(300_000);
        Server server = loopback.serve(
                http2,
                reply(503).body(text),
                reply(502).body("short"),
                reply(504).body(text + "!"));
        Answer last = client().send("GET", server.uri());
        assertThat(last.status()).isEqualTo(504);
        assertThat(last.body().equals(text + "!")).isTrue();
    }

    @ParameterizedTest
    @ValueSource(ints = {408, 503})
    void theLibraryAddsNoResendForAStatus(int status) throws Exception {
        Server server = loopback.serve(reply(status).addHeader("Retry-After", "0"));
        Client client = client();
        assertThat(client.send("POST", server.uri()).header().apply("Retry-After"))
                .isEqualTo("0");
        assertThat(server.seen()).hasSize(1);
        client.send("GET", server.uri());
        assertThat(server.seen()).hasSize(4);
    }

    @Test
    void theWorstCaseForAGetIsSixSendsThroughTheJdkAndThreeThroughOkHttp() throws Exception {
        Server server = loopback.serve(hangUp());
        assertThatIOException().isThrownBy(() -> client().send("GET", server.uri()));
        assertThat(server.seen()).hasSize(library == Library.OKHTTP ? 3 : 6);
    }

    @Test
    void aBodyThatCannotBeSentAgainIsNotRetried() throws Exception {
        Server server = loopback.serve(reply(503), reply(200));
        assertThat(client().send(Library.STREAM, server.uri()).status()).isEqualTo(503);
        assertThat(server.seen()).extracting(r -> r.getBody().utf8()).containsExactly(Library.BODY);
    }

    @Test
    void aMarkedResponseIsNotRetried() throws Exception {
        Server server = loopback.serve(reply(503).addHeader("Rideout-Retried", "true"), reply(200));
        assertThat(client().send("GET", server.uri()).status()).isEqualTo(503);
    }

    @Test
    void aRetryAfterATimeoutUsesANewConnection() throws Exception {
        Server server = loopback.serve(reply(200), silence(), reply(200));
        Client client = client(IMPATIENT.with(Map.of("max-attempts", "8")));
        client.send("GET", server.uri());

        assertThat(client.send("GET", server.uri()).status()).isEqualTo(200);
        assertThat(server.seen().get(2).getConnectionIndex())
                .isNotEqualTo(server.seen().get(1).getConnectionIndex());
    }

    @ParameterizedTest
    @ValueSource(strings = {"PUT", "DELETE"})
    void aWriteThatTimesOutIsSentAgainOnlyWithAKey(String method) throws Exception {
        Server server = loopback.serve(silence(), silence(), reply(200));
        Client client = client(IMPATIENT.with(Map.of("max-attempts", "8")));
        client.send("GET", loopback.serve(reply(200)).uri());

        assertThatIOException().isThrownBy(() -> client.send(method, server.uri()));
        await().until(() -> !server.seen().isEmpty());
        assertThat(server.seen()).hasSize(1);
        assertThat(client.send(method, server.uri(), "Idempotency-Key", "k").status())
                .isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource({"DELETE,404", "PUT,412"})
    void aWriteWhoseReplyIsLostNeverEndsInTheRefusalOfItsRetry(String method, int status) throws Exception {
        Server server = loopback.serve(hangUp(), reply(status));
        assertThatIOException()
                .isThrownBy(() -> client().send(method, server.uri(), "If-Match", "\"1\""))
                .withMessageContaining("may have been applied");
        assertThat(server.seen()).hasSize(2);
    }

    @Test
    void theDeadlineEndsARetryThatHangs() throws Exception {
        Server server = loopback.serve(reply(503), silence());
        Client client = client(QUICK.with(Map.of("deadline", "1s")));
        client.send("GET", loopback.serve(reply(200)).uri());
        assertThatIOException().isThrownBy(() -> client.send("GET", server.uri()));
        assertThat(server.seen()).hasSize(2);
    }

    @Test
    void aFailingRouteIsRefusedAndTheRestOfItsOriginIsNot() throws Exception {
        Server server = loopback.serve(reply(503), reply(503), reply(200));
        Client client = client(QUICK.with(Map.of("open-after-failures", "2", "half-open-after", "1m")));
        client.send("GET", server.uri().resolve("/broken"));

        assertThat(client.send("GET", server.uri().resolve("/healthy")).status())
                .isEqualTo(200);
        assertThatThrownBy(() -> client.send("GET", server.uri().resolve("/broken")))
                .isInstanceOf(NotSentException.class);
    }

    @ParameterizedTest
    @CsvSource({"false,200", "true,200", "false,503", "true,503"})
    void trafficFollowsANameThatMoves(boolean http2, int oldStatus) throws Exception {
        Server old = loopback.serve(http2, reply(200), reply(oldStatus));
        Server next = loopback.serve(http2, reply(200));
        Client client = library.client(RideoutHttp.builder()
                .policy(QUICK.with(Map.of("half-open-after", "20ms")))
                // A failing server must be left long before its connection is old.
                .maxConnectionAge(oldStatus == 200 ? Duration.ofSeconds(1) : Duration.ofHours(1))
                .build());
        try (FaultProxy name = FaultProxy.start("127.0.0.1", old.uri().getPort(), Protocol.OPAQUE)) {
            URI uri = URI.create(old.uri().getScheme() + "://127.0.0.1:" + name.port());
            client.send("GET", uri);
            name.redirect(next.uri().getPort());

            await().pollInterval(Duration.ofMillis(20))
                    .ignoreException(NotSentException.class)
                    .until(() -> client.send("GET", uri).status() == 200
                            && !next.seen().isEmpty());
        }
        assertThat(old.seen()).isNotEmpty();
    }

    @Test
    void neitherTheTimeoutNorTheDeadlineCutsADownload() throws Exception {
        Server server = loopback.serve(reply(200).body("slow").throttleBody(1, 350, MILLISECONDS));
        assertThat(client(QUICK.with(Map.of("deadline", "1s")))
                        .send("GET", server.uri())
                        .body())
                .isEqualTo("slow");
    }

    @Test
    void aBodyThatBreaksOffIsAnErrorAndIsNotRetried() throws Exception {
        // Past what is read ahead: an earlier break may be reported before the headers, as a reset.
        Server server = loopback.serve(
                reply(200).body("x".repeat(1_000_000)).onResponseBody(SocketEffect.ShutdownConnection.INSTANCE));
        assertThatIOException().isThrownBy(() -> client().send("GET", server.uri()));
        assertThat(server.seen()).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"TURNED_AWAY", "REFUSED"})
    void aKeyedPostOnAnUnprocessedStreamIsSentAgain(First first) throws Exception {
        try (Http2Server server = new Http2Server(first)) {
            assertThat(client().send("POST", server.uri(), "Idempotency-Key", "k")
                            .status())
                    .isEqualTo(200);
            assertThat(server.requests).hasValue(2);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"TURNED_AWAY", "REFUSED", "REFUSED_WHILE_STOPPING", "DRAINED", "HUNG_UP_ON"})
    void aPostOnAStreamThatMayHaveBeenProcessedIsSentOnce(First first) throws Exception {
        try (Http2Server server = new Http2Server(first)) {
            assertThatIOException()
                    .isThrownBy(() -> client().send("POST", server.uri()))
                    .isNotInstanceOf(ConnectException.class);
            assertThat(server.requests).hasValue(1);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FROZEN", "HUNG_UP_ON"})
    void aKeyedPostLeavesADeadHttp2ConnectionAtItsFirstRetry(First first) throws Exception {
        try (Http2Server server = new Http2Server(first)) {
            Client client = client(QUICK.with(Map.of("attempt-timeout", "1s", "max-attempts", "2")));
            assertThat(client.send("POST", server.uri(), "Idempotency-Key", "k").status())
                    .isEqualTo(200);
            assertThat(server.requests).hasValue(2);
        }
    }

    @Test
    void cancellingEndsAWait() throws Exception {
        Server server = loopback.serve(reply(503).addHeader("Retry-After", "100"));
        CompletableFuture<Event> waiting = new CompletableFuture<>();
        Client client = library.client(RideoutHttp.builder()
                .policy(Policy.of(Map.of("deadline", "5m")))
                .listener(waiting::complete)
                .build());
        assertThatThrownBy(() -> client.send(waiting, "GET", server.uri())).isInstanceOf(cancellation());
        assertThat(server.seen()).hasSize(1);
    }

    @Test
    void cancellingEndsAnAttempt() throws Exception {
        Server server = loopback.serve(silence());
        Client client = client(Policy.of(Map.of("deadline", "5m", "attempt-timeout", "none")));
        var arrived = CompletableFuture.runAsync(
                () -> await().until(() -> !server.seen().isEmpty()));
        assertThatThrownBy(() -> client.send(arrived, "GET", server.uri())).isInstanceOf(cancellation());
        assertThat(server.seen()).hasSize(1);
    }

    private Class<? extends Exception> cancellation() {
        return switch (library) {
            case JDK_SEND -> InterruptedException.class;
            case JDK_SEND_ASYNC -> CancellationException.class;
            case OKHTTP -> IOException.class;
        };
    }

    @Test
    void anOpenCircuitSendsNothingAndSparesOtherOrigins() throws Exception {
        Server bad = loopback.serve(reply(503));
        Client client =
                client(Policy.of(Map.of("open-after-failures", "1", "open-after", "0s", "half-open-after", "1m")));
        client.send("GET", bad.uri());

        assertThatThrownBy(() -> client.send("GET", bad.uri())).isInstanceOf(NotSentException.class);
        assertThat(bad.seen()).hasSize(1);
        assertThat(client.send("GET", loopback.serve(reply(200)).uri()).status())
                .isEqualTo(200);
    }

    @Test
    void aPostFailsOverWithItsPathAndQuery() throws Exception {
        Server up = loopback.serve(reply(200));
        Client client =
                client(Service.at(PAYMENTS).endpoint(loopback.refusing()).endpoint(up.uri()));
        client.send("POST", PAYMENTS.resolve("/a%2Fb?c=%26"));
        assertThat(up.seen()).extracting(RecordedRequest::getTarget).containsExactly("/a%2Fb?c=%26");
    }

    @Test
    void aRedirectNeverLeavesAServicesEndpoints() throws Exception {
        Server stranger = loopback.serve(reply(200));
        Server endpoint = loopback.serve(redirect(302, PAYMENTS + "/moved"), redirect(302, stranger.uri()));
        Answer answer = client(Service.at(PAYMENTS).endpoint(endpoint.uri())).send("GET", PAYMENTS, "X-Api-Key", "k");

        assertThat(answer.header().apply("Location")).isEqualTo(stranger.uri().toString());
        assertThat(endpoint.seen()).extracting(RecordedRequest::getTarget).containsExactly("/", "/moved");
        assertThat(stranger.seen()).isEmpty();
    }

    @Test
    void aFailingHealthCheckEjectsAnEndpoint() throws Exception {
        Server sick = loopback.serve(reply(500));
        Server well = loopback.serve(reply(200));
        Service service = Service.at(PAYMENTS)
                .endpoint(sick.uri())
                .endpoint(well.uri())
                .healthCheck("/up", Duration.ofMillis(20))
                .build();
        try (RideoutHttp rideout = RideoutHttp.builder().service(service).build()) {
            Client client = library.client(rideout);
            await().until(() -> sick.seen().size() > 2);
            for (int i = 0; i < 4; i++) {
                assertThat(client.send("POST", PAYMENTS).status()).isEqualTo(200);
            }
        }
    }
}
