package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.rideout.Policy;
import dev.rideout.outbox.Outcome.Unavailable;
import dev.rideout.outbox.webhook.Tls;
import dev.rideout.spi.Causes;
import java.io.IOException;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLHandshakeException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WebhookSettingsTest {
    /** In every value that an error must not show. */
    private static final String HIDDEN = "hunter2";

    private static final String URL = "https://127.0.0.1/?token=" + HIDDEN;

    @TempDir
    static Path directory;

    /** One self-signed key serves both ends. */
    private static String store;

    @BeforeAll
    static void makeKey() throws Exception {
        store = directory.resolve("store.p12").toString();
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=receiver",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-storepass",
                        HIDDEN,
                        "-keystore",
                        store)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
        assertThat(keytool.waitFor()).isZero();
    }

    @Test
    void tlsNeedsTrustInBothDirections() throws IOException {
        Map<String, String> trusting = Map.of("trust-store", store, "trust-store-password", HIDDEN);
        Map<String, String> mutual = with(with(trusting, "key-store", store), "key-store-password", HIDDEN);
        try (WebhookReceiver receiver = new WebhookReceiver(Tls.context(mutual))) {
            String url = receiver.url();

            assertThat(((Unavailable) send(Webhook.to(url))).cause()).isInstanceOf(SSLHandshakeException.class);
            assertThat(send(Webhook.of(with(trusting, "url", url), Map.of()))).isInstanceOf(Unavailable.class);
            assertThat(receiver.requests()).isEmpty();

            assertThat(send(Webhook.of(with(mutual, "url", url), Map.of()))).isEqualTo(Outcome.delivered());
            HttpClient own =
                    HttpClient.newBuilder().sslContext(Tls.context(mutual)).build();
            assertThat(send(Webhook.to(url).client(own))).isEqualTo(Outcome.delivered());
        }
    }

    @Test
    void aBadUrlIsRefusedUnseen() {
        refused(Map.of(), Map.of(), "url is missing");
        for (String url : List.of(
                "",
                "127.0.0.1/?" + HIDDEN,
                "ftp://127.0.0.1/?" + HIDDEN,
                "http:///?" + HIDDEN,
                "http://127.0.0.1:99999/?" + HIDDEN,
                "http://127.0.0.1/?a b=" + HIDDEN,
                "http://user:" + HIDDEN + "/x@127.0.0.1/",
                "http://user:" + HIDDEN + "@127.0.0.1/")) {
            refused(Map.of("url", url), Map.of(), "url ");
        }
    }

    @Test
    void anUnknownKeyIsNamedWithoutAValueThatSlippedIntoIt() {
        refused(Map.of("url", URL, "secrte", HIDDEN), Map.of(), "'secrte' is not a setting");
        refused(Map.of("secret:" + HIDDEN, ""), Map.of(), "'secret...' is not a setting");
    }

    @Test
    void aBadSecretIsRefusedUnseen() {
        for (String secret : List.of(
                "", " ", HIDDEN, "whsec_" + HIDDEN, "whsec_" + HIDDEN + "!".repeat(40), "whsec_" + HIDDEN.repeat(16))) {
            refused(Map.of("url", URL, "secret", secret), Map.of(), "secret must be whsec_");
        }
    }

    @Test
    void aBadHeaderIsRefusedUnseen() {
        Map<String, String> url = Map.of("url", URL);
        refused(url, Map.of("Authorization", HIDDEN + "\n"), "header 'Authorization' must be printable");
        refused(url, Map.of("Authorization: " + HIDDEN, ""), "header 'Authorization...' has a name");
        refused(url, Map.of("Host", HIDDEN), "header 'Host' is reserved");
        refused(url, Map.of("idempotency-key", HIDDEN), "header 'idempotency-key' is reserved");
    }

    @Test
    void aBadStoreIsRefusedAtOnce() throws IOException {
        String text = Files.writeString(directory.resolve("text"), HIDDEN).toString();
        for (String key : List.of("trust-store", "key-store")) {
            String password = key + "-password";
            refused(Map.of("url", URL, key, store + ".missing"), Map.of(), key + " names no file");
            refused(Map.of("url", URL, key, text), Map.of(), key + " is not a PKCS");
            refused(Map.of("url", URL, key, store), Map.of(), password);
            refused(Map.of("url", URL, key, store, password, HIDDEN + "!"), Map.of(), password + " doesn't open");
            refused(Map.of("url", URL, password, HIDDEN), Map.of(), password + " is given without");
            refused(Map.of("url", "http://127.0.0.1/", key, store), Map.of(), key + " has no effect");
        }
    }

    @Test
    void aClientThatFollowsRedirectsIsRefused() {
        HttpClient follower = HttpClient.newBuilder()
                .followRedirects(HttpClient.Redirect.NORMAL)
                .build();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> Webhook.to(URL).client(follower))
                .withMessageContaining("must not follow redirects");
    }

    private static void refused(Map<String, String> settings, Map<String, String> headers, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Webhook.of(settings, headers))
                .withMessageContaining(message)
                .satisfies(e -> assertThat(Causes.chain(e).toString()).doesNotContain(HIDDEN));
    }

    private static Map<String, String> with(Map<String, String> settings, String key, String value) {
        Map<String, String> more = new HashMap<>(settings);
        more.put(key, value);
        return more;
    }

    private static Outcome send(Webhook webhook) {
        try (webhook) {
            webhook.start(
                    "secure",
                    Policy.builder().attemptTimeout(Duration.ofMinutes(1)).build());
            return webhook.send(WebhookTest.delivery(null, null, Map.of()))
                    .toCompletableFuture()
                    .join();
        }
    }
}
