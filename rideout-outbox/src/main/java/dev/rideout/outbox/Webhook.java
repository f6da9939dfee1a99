package dev.rideout.outbox;

import dev.rideout.Policy;
import dev.rideout.outbox.webhook.Requests;
import dev.rideout.outbox.webhook.Sender;
import dev.rideout.outbox.webhook.Signer;
import dev.rideout.outbox.webhook.Tls;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * POSTs each message's payload to a URL, with its id as the {@code Idempotency-Key}. A 2xx acknowledges the message. A
 * failed connection, a timeout, 401, 403, 404, 408, 429 and 502 to 504 pause the destination. Any other status,
 * redirects included, uses up an attempt.
 *
 * <p>Each method that configures returns a new webhook, and one webhook serves one subscription. A bad value throws
 * {@link IllegalArgumentException} at once, without showing the value.
 *
 * <pre>{@code
 * Webhook audit = Webhook.to("https://audit.example/events").header("Authorization", token).secret(secret);
 * Relay relay = Relay.builder(outbox).add(Subscription.of("audit", audit)).start();
 * }</pre>
 */
public final class Webhook implements Destination {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final List<String> KEYS =
            Stream.concat(Stream.of("url", "secret"), Tls.KEYS.stream()).toList();

    private final Requests requests;
    private final @Nullable HttpClient client;
    private volatile @Nullable Sender sender;

    private Webhook(Requests requests, @Nullable HttpClient client) {
        this.requests = requests;
        this.client = client;
    }

    /** A webhook for an http or https URL, which holds no user name or password. */
    public static Webhook to(URI url) {
        return new Webhook(Requests.to(url), null);
    }

    /** See {@link #to(URI)}. */
    public static Webhook to(String url) {
        try {
            return to(new URI(url));
        } catch (URISyntaxException e) {
            // The exception's own message quotes the URL.
            throw new IllegalArgumentException("url is malformed: " + e.getReason());
        }
    }

    /**
     * A webhook from text, as in the relay's file.
     *
     * @param settings {@code url}, and optionally {@code secret}, {@code trust-store}, {@code trust-store-password},
     *     {@code key-store} and {@code key-store-password}. The stores are PKCS #12 or JKS files, and are read now
     * @param headers see {@link #header}
     */
    public static Webhook of(Map<String, String> settings, Map<String, String> headers) {
        for (String key : settings.keySet()) {
            if (!KEYS.contains(key)) {
                throw new IllegalArgumentException(
                        Requests.quote(key) + " is not a setting of a webhook, which has " + String.join(", ", KEYS));
            }
        }
        String url = settings.get("url");
        if (url == null) {
            throw new IllegalArgumentException("url is missing");
        }
        Webhook webhook = to(url);
        for (Map.Entry<String, String> header : headers.entrySet()) {
            webhook = webhook.header(header.getKey(), header.getValue());
        }
        String secret = settings.get("secret");
        if (secret != null) {
            webhook = webhook.secret(secret);
        }
        for (String key : Tls.KEYS) {
            if (settings.containsKey(key)) {
                if (!webhook.requests.usesTls()) {
                    throw new IllegalArgumentException(key + " has no effect unless url begins with https://");
                }
                return webhook.client(
                        clientBuilder().sslContext(Tls.context(settings)).build());
            }
        }
        return webhook;
    }

    /** Sends this header, such as {@code Authorization}, with every message. Its value is printable ASCII. */
    public Webhook header(String name, String value) {
        return new Webhook(requests.withHeader(name, value), client);
    }

    /**
     * Signs every request as Standard Webhooks describes.
     *
     * @param secret {@code whsec_} and 24 to 64 bytes in Base64. To rotate, give several with spaces between them
     */
    public Webhook secret(String secret) {
        return new Webhook(requests.signedBy(new Signer(secret)), client);
    }

    /** Sends through your client, for its TLS or proxy settings. It must not follow redirects, and is never closed. */
    public Webhook client(HttpClient client) {
        if (client.followRedirects() != HttpClient.Redirect.NEVER) {
            throw new IllegalArgumentException("client must not follow redirects: one can turn the POST into a GET,"
                    + " whose 200 would acknowledge a message that never arrived");
        }
        return new Webhook(requests, client);
    }

    @Override
    public void start(String name, Policy policy) {
        sender = new Sender(
                name,
                client == null ? clientBuilder().build() : client,
                requests,
                policy.attemptTimeout().orElse(TIMEOUT));
    }

    @Override
    public CompletionStage<Outcome> send(Delivery delivery) {
        Sender started = sender;
        if (started == null) {
            throw new IllegalStateException("The webhook has not been started");
        }
        return started.send(delivery);
    }

    @Override
    public void close() {
        Sender started = sender;
        if (started != null) {
            started.close();
        }
    }

    /** Leaves out the URL's path and query, which often hold a token. */
    @Override
    public String toString() {
        return "webhook at " + requests.origin();
    }

    private static HttpClient.Builder clientBuilder() {
        // With a connection for each attempt under way, one that hangs takes no other with it.
        return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);
    }
}
