package dev.rideout;

import dev.rideout.spi.Causes;
import dev.rideout.spi.JsonLine;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import org.slf4j.LoggerFactory;

/**
 * POSTs each {@link Event.Alert} as JSON: one when a circuit opens, and one when it recovers. A receiver that is down
 * is tried for about a minute, with the same {@code Idempotency-Key}. The URL often holds a token, so it is never
 * logged.
 *
 * <pre>{@code
 * payments.addListener(AlertWebhook.to(URI.create(System.getenv("ALERT_URL"))));
 * }</pre>
 */
public final class AlertWebhook implements Listener {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final Policy PATIENCE = Policy.of(Map.of(
            "max-attempts", "10",
            "initial-delay", "250ms",
            "max-delay", "15s",
            "jitter", "equal",
            "deadline", "90s",
            "open-after-failures", "11"));

    private final URI uri;
    private final Clock clock;

    AlertWebhook(URI uri, Clock clock) {
        boolean web = "http".equalsIgnoreCase(uri.getScheme()) || "https".equalsIgnoreCase(uri.getScheme());
        if (!web || uri.getHost() == null || uri.getUserInfo() != null) {
            throw new IllegalArgumentException(
                    "An alert webhook needs an http or https URL with a host, and no user or password before it");
        }
        this.uri = uri;
        this.clock = clock;
    }

    /** A listener that posts to this URL. */
    public static AlertWebhook to(URI uri) {
        return new AlertWebhook(uri, Clock.system());
    }

    @Override
    public void on(Event event) {
        if (event instanceof Event.Alert alert) {
            try {
                int status = post(request(alert));
                if (status / 100 != 2) {
                    complain(alert, "status " + status);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } catch (Exception e) {
                complain(alert, Causes.describe(e));
            }
        }
    }

    private HttpRequest request(Event.Alert alert) {
        String id = UUID.randomUUID().toString();
        JsonLine body =
                new JsonLine().add("id", id).addEvent(alert).add("text", alert.dependency() + ": " + alert.message());
        return HttpRequest.newBuilder(uri)
                .timeout(TIMEOUT)
                .header("Content-Type", "application/json")
                .header("Idempotency-Key", id)
                .POST(HttpRequest.BodyPublishers.ofString(body.toString()))
                .build();
    }

    /** Alerts are rare, so each has a client and a circuit of its own, and no thread lingers between them. */
    private int post(HttpRequest request) throws Exception {
        HttpClient client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        try (Dependency receiver = Dependency.builder("alert webhook", PATIENCE)
                .isolated()
                .clock(clock)
                .onResult(
                        Integer.class,
                        status -> status >= 500 || status == 408 || status == 429 ? Failure.maybeApplied() : null)
                .build()) {
            return receiver.callIdempotent(() -> {
                HttpResponse<InputStream> response = client.send(request, HttpResponse.BodyHandlers.ofInputStream());
                response.body().close();
                return response.statusCode();
            });
        }
    }

    private static void complain(Event.Alert alert, String cause) {
        LoggerFactory.getLogger("dev.rideout")
                .error("{}: the alert {} didn't reach its webhook: {}", alert.dependency(), alert.kind(), cause);
    }
}
