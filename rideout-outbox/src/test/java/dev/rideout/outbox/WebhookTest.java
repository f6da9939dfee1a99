package dev.rideout.outbox;

import static dev.rideout.outbox.WebhookReceiver.decode;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.Headers;
import dev.rideout.Policy;
import dev.rideout.outbox.Outcome.Failed;
import dev.rideout.outbox.Outcome.Unavailable;
import dev.rideout.outbox.WebhookReceiver.Request;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.ConnectException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class WebhookTest {
    private static final String SECRET = secret("a key of twenty-four bytes or more");
    private static final Policy PATIENT =
            Policy.builder().attemptTimeout(Duration.ofMinutes(10)).build();

    private WebhookReceiver receiver;
    private Webhook webhook;

    @BeforeEach
    void start() throws IOException {
        receiver = new WebhookReceiver(null);
        use(Webhook.to(receiver.url() + "/hooks/path-token?token=query-token"), PATIENT);
    }

    @AfterEach
    void stop() {
        webhook.close();
        receiver.close();
    }

    @Test
    void postsThePayloadWithItsIdAndHeaders() {
        Map<String, String> headers = Map.of("traceparent", "00-0af7-b7ad-01", "baggage", "user=a%20b+c, x=1");

        assertThat(send(delivery("k 1", "Placed", headers))).isEqualTo(Outcome.delivered());

        assertThat(last().method()).isEqualTo("POST");
        assertThat(last().uri()).hasToString("/hooks/path-token?token=query-token");
        assertThat(last().body()).asString(UTF_8).isEqualTo("{}");
        assertThat(last().header("Idempotency-Key")).isEqualTo("id-1");
        assertThat(last().header("Rideout-Topic")).isEqualTo("orders");
        assertThat(last().header("Rideout-Key")).isEqualTo("k 1");
        assertThat(last().header("Rideout-Type")).isEqualTo("Placed");
        assertThat(last().header("Content-Type")).isEqualTo("application/json");
        assertThat(last().header("webhook-signature")).isNull();
        headers.forEach((name, value) -> assertThat(last().header(name)).isEqualTo(value));
    }

    @Test
    void aFixedContentTypeWinsOverTheMessagesWhichWinsOverTheDefault() {
        Delivery csv = delivery(null, null, Map.of("Content-type", "text/csv"));
        send(csv);
        assertThat(last().headers().get("Content-Type")).containsExactly("text/csv");

        use(webhook.header("content-TYPE", "text/plain"), PATIENT);
        send(csv);
        assertThat(last().headers().get("Content-Type")).containsExactly("text/plain");
    }

    @Test
    void anyTextComesBackFromItsHeader() {
        for (String text : List.of(
                "",
                " ",
                " a",
                "a ",
                "a\tb",
                "a\n",
                "a\r\nExtra: 1",
                "é+ü 100%",
                "注文🙂",
                "\0\177",
                "UTF-8''%41",
                "utf-8''")) {
            assertThat(send(delivery(text, text, Map.of("note", text)))).isEqualTo(Outcome.delivered());

            for (String name : List.of("Rideout-Key", "Rideout-Type", "note")) {
                assertThat(decode(last().header(name))).isEqualTo(text);
            }
            assertThat(last().header("Extra")).isNull();
        }
        send(delivery("é 1", null, Map.of("größe:\r\n", "9", "", "nameless")));
        assertThat(last().header("Rideout-Key")).isEqualTo("UTF-8''%C3%A9%201");
        assertThat(last().header("UTF-8''gr%C3%B6%C3%9Fe%3A%0D%0A")).isEqualTo("9");
        assertThat(last().header("UTF-8''")).isEqualTo("nameless");
    }

    @Test
    void aMessageCannotReplaceOurHeadersTheFixedOnesOrTheConnections() {
        use(webhook.header("Authorization", "Bearer right"), PATIENT);
        Map<String, String> headers = new HashMap<>();
        for (String name : ("authorization IDEMPOTENCY-KEY rideout-topic Rideout-Key Rideout-Type webhook-id"
                        + " webhook-timestamp Webhook-Signature Host Connection Content-Length Expect Upgrade TE Trailer"
                        + " Transfer-Encoding Keep-Alive Proxy-Authorization HTTP2-Settings")
                .split(" ", -1)) {
            headers.put(name, "wrong");
        }

        assertThat(send(delivery(null, null, headers))).isEqualTo(Outcome.delivered());

        assertThat(last().headers().values()).noneMatch(values -> values.contains("wrong"));
        assertThat(last().header("Authorization")).isEqualTo("Bearer right");
        assertThat(last().header("Rideout-Key")).isNull();
    }

    @Test
    void hugeHeadersParkTheMessageUnsent() {
        assertThat(send(delivery(null, null, Map.of("note", "x".repeat(70_000)))))
                .isEqualTo(new Failed("The headers, key and type take more than 65536 bytes", "", true));
        assertThat(receiver.requests()).isEmpty();
    }

    // docs:begin webhook-verify
    static boolean isAuthentic(String secret, Headers headers, byte[] body) throws GeneralSecurityException {
        String id = headers.getFirst("webhook-id");
        String time = headers.getFirst("webhook-timestamp");
        String signatures = headers.getFirst("webhook-signature");
        if (id == null || signatures == null || time == null || !time.matches("[0-9]{1,12}")) {
            return false;
        }
        byte[] key = Base64.getDecoder().decode(secret.substring("whsec_".length()));
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        mac.update((id + "." + time + ".").getBytes(UTF_8));
        byte[] expected = ("v1," + Base64.getEncoder().encodeToString(mac.doFinal(body))).getBytes(UTF_8);
        return Math.abs(Instant.now().getEpochSecond() - Long.parseLong(time)) <= 300
                && Arrays.stream(signatures.split(" "))
                        .anyMatch(given -> MessageDigest.isEqual(expected, given.getBytes(UTF_8)));
    }
    // docs:end

    @Test
    void aReceiverVerifiesTheSignatureWithEitherSecretOfARotation() throws GeneralSecurityException {
        String next = secret("the next key, which is long enough");
        use(Webhook.of(Map.of("url", receiver.url(), "secret", SECRET + " " + next), Map.of("X-Team", "a")), PATIENT);

        send();

        Headers headers = last().headers();
        assertThat(last().header("webhook-id")).isEqualTo("id-1");
        assertThat(last().header("X-Team")).isEqualTo("a");
        assertThat(isAuthentic(SECRET, headers, last().body())).isTrue();
        assertThat(isAuthentic(next, headers, last().body())).isTrue();
        assertThat(isAuthentic(secret("another key"), headers, last().body())).isFalse();
        assertThat(isAuthentic(SECRET, headers, "[]".getBytes(UTF_8))).isFalse();
    }

    @Test
    void eachStatusHasItsOutcomeAndNoRedirectIsFollowed() {
        for (int status : List.of(200, 201, 202, 204, 299)) {
            assertThat(answered(status, "Location", "/moved")).isEqualTo(Outcome.delivered());
        }
        for (int status : List.of(401, 403, 404, 408, 429, 502, 503, 504)) {
            Unavailable outage = (Unavailable) answered(status, "Location", "/moved");
            assertThat(outage.cause()).hasMessage("HTTP " + status);
            assertThat(outage.retryAfter()).isZero();
        }
        for (int status : List.of(301, 302, 303, 304, 307, 308, 400, 409, 410, 413, 422, 500, 501)) {
            assertThat(answered(status, "Location", "/moved")).isEqualTo(new Failed("HTTP " + status, "", false));
        }
        assertThat(receiver.requests()).hasSize(26);
    }

    @Test
    void retryAfterIsHonouredUpToFiveMinutes() {
        assertThat(waitFor("7")).hasSeconds(7);
        assertThat(waitFor("9".repeat(30))).hasMinutes(5);
        assertThat(waitFor(dateIn(280))).isBetween(Duration.ofSeconds(100), Duration.ofSeconds(280));
        assertThat(waitFor(dateIn(86_400))).hasMinutes(5);
        assertThat(List.of(dateIn(-60), "-1", "soon", ""))
                .allMatch(text -> waitFor(text).isZero());
    }

    @Test
    void aFailureKeepsTheStartOfTheBodyAndHangsUpOnTheRest() throws InterruptedException {
        CountDownLatch hungUp = new CountDownLatch(1);
        receiver.answer((request, exchange) -> {
            exchange.sendResponseHeaders(500, 0);
            byte[] chunk = ("no\0stock" + "x".repeat(65_536)).getBytes(UTF_8);
            try {
                for (int i = 0; i < 16_384; i++) {
                    exchange.getResponseBody().write(chunk);
                }
            } catch (IOException e) {
                hungUp.countDown();
            }
        });

        assertThat(send()).isEqualTo(new Failed("HTTP 500", "no stock" + "x".repeat(1016), false));
        hungUp.await();
    }

    @Test
    void aServerThatNeverAnswersTimesOut() {
        receiver.answer((request, exchange) -> new CountDownLatch(1).await());
        use(webhook, Policy.builder().attemptTimeout(Duration.ofMillis(100)).build());

        assertThat(((Unavailable) send()).cause().getClass().getName()).endsWith("TimeoutException");
    }

    @Test
    void aBodyThatTricklesTimesOutAndLosesItsConnection() {
        CountDownLatch hungUp = new CountDownLatch(1);
        receiver.answer((request, exchange) -> {
            exchange.sendResponseHeaders(200, 0);
            try {
                for (int i = 0; i < 30_000; i++) {
                    exchange.getResponseBody().write('.');
                    exchange.getResponseBody().flush();
                    Thread.sleep(10);
                }
            } catch (IOException e) {
                hungUp.countDown();
            }
        });
        use(webhook, Policy.builder().attemptTimeout(Duration.ofMillis(200)).build());

        // On a busy machine an attempt may run out before it reaches the server.
        do {
            assertThat(((Unavailable) send()).cause().getClass().getName()).endsWith("TimeoutException");
        } while (receiver.requests().isEmpty());
        await().atMost(Duration.ofMinutes(1)).until(() -> hungUp.getCount() == 0);
    }

    @Test
    void aBrokenOrRefusedConnectionIsAnOutage() {
        receiver.answer((request, exchange) -> exchange.close());
        assertThat(send()).isInstanceOf(Unavailable.class);
        assertThat(receiver.requests()).hasSize(1);

        receiver.stop();
        assertThat(((Unavailable) send()).cause()).isInstanceOf(ConnectException.class);
    }

    @Test
    void closingEndsTheAttemptsUnderWay() {
        receiver.answer((request, exchange) -> new CountDownLatch(1).await());
        CompletableFuture<Outcome> attempt =
                webhook.send(delivery(null, null, Map.of())).toCompletableFuture();
        await().atMost(Duration.ofMinutes(1)).until(() -> !receiver.requests().isEmpty());

        webhook.close();

        assertThat(attempt.getNow(null)).isInstanceOf(Unavailable.class);
        assertThat(send()).isInstanceOf(Unavailable.class);
        assertThat(receiver.requests()).hasSize(1);
    }

    @Test
    void theLogGivesEachReasonOnceAndNoToken() {
        PrintStream original = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            List.of(401, 401, 503, 401, 503).forEach(status -> answered(status, "Retry-After", "1"));
        } finally {
            System.setErr(original);
        }

        assertThat(log.toString(UTF_8))
                .contains("audit: the webhook at " + receiver.url())
                .containsOnlyOnce("HTTP 401")
                .containsOnlyOnce("HTTP 503")
                .doesNotContain("-token");
        assertThat(webhook).hasToString("webhook at " + receiver.url());
    }

    static String secret(String key) {
        return "whsec_" + Base64.getEncoder().encodeToString(key.getBytes(UTF_8));
    }

    static Delivery delivery(String key, String type, Map<String, String> headers) {
        return new Delivery("id-1", "orders", key, type, headers, "{}".getBytes(UTF_8), Instant.EPOCH, 1);
    }

    private static String dateIn(int seconds) {
        return DateTimeFormatter.RFC_1123_DATE_TIME.format(
                Instant.now().plusSeconds(seconds).atOffset(ZoneOffset.UTC));
    }

    private void use(Webhook next, Policy policy) {
        webhook = next;
        webhook.start("audit", policy);
    }

    private Duration waitFor(String retryAfter) {
        return ((Unavailable) answered(429, "Retry-After", retryAfter)).retryAfter();
    }

    private Outcome answered(int status, String header, String value) {
        receiver.answer((request, exchange) -> {
            exchange.getResponseHeaders().add(header, value);
            exchange.sendResponseHeaders(status, -1);
        });
        return send();
    }

    private Outcome send() {
        return send(delivery(null, null, Map.of()));
    }

    private Outcome send(Delivery delivery) {
        return webhook.send(delivery).toCompletableFuture().join();
    }

    private Request last() {
        List<Request> requests = receiver.requests();
        return requests.get(requests.size() - 1);
    }
}
