package dev.rideout.outbox.webhook;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.spi.Causes;
import java.io.IOException;
import java.net.ConnectException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpTimeoutException;
import java.nio.channels.UnresolvedAddressException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a started webhook's attempts, and judges them. */
public final class Sender {
    private static final Logger LOG = LoggerFactory.getLogger(Sender.class);
    /** These say nothing of the message: the next would fare no better. */
    private static final Set<Integer> OUTAGES = Set.of(401, 403, 404, 408, 429, 502, 503, 504);
    /** Some servers hang up on a larger head, which would pass for an outage that never ends. */
    private static final int LARGEST_HEAD = 64 * 1024;

    private static final long LOG_PERIOD = TimeUnit.MINUTES.toNanos(1);
    private static final int LINES_A_PERIOD = 5;

    private final String name;
    private final HttpClient client;
    private final Requests requests;
    private final Duration timeout;
    private final Set<CompletableFuture<Reply>> underWay = ConcurrentHashMap.newKeySet();
    private final Set<String> logged = new HashSet<>();
    private long periodBegan = System.nanoTime();
    private volatile boolean closed;

    public Sender(String name, HttpClient client, Requests requests, Duration timeout) {
        this.name = name;
        this.client = client;
        this.requests = requests;
        this.timeout = timeout;
    }

    // Every failure reaches the caller through reply, and futures are told apart by identity.
    @SuppressWarnings({"FutureReturnValueIgnored", "CollectionUndefinedEquality"})
    public CompletionStage<Outcome> send(Delivery delivery) {
        HttpRequest request = requests.build(delivery, Instant.now(), timeout);
        if (headSize(request) > LARGEST_HEAD) {
            return CompletableFuture.completedFuture(new Outcome.Failed(
                    "The headers, key and type take more than " + LARGEST_HEAD + " bytes", "", true));
        }
        CompletableFuture<Reply> reply = new CompletableFuture<>();
        underWay.add(reply);
        // The request's own timeout ends with the response's head. This one covers the body too.
        reply.orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                .whenComplete((whole, failure) -> underWay.remove(reply));
        if (closed) {
            close();
        } else {
            CompletableFuture<?> exchange =
                    client.sendAsync(request, head -> BodySubscribers.fromSubscriber(new Reply(head, reply)));
            exchange.exceptionally(failure -> {
                reply.completeExceptionally(failure);
                return null;
            });
            reply.exceptionally(failure -> {
                exchange.cancel(true);
                return null;
            });
        }
        return reply.handle((whole, failure) -> failure == null ? judge(whole) : judge(failure));
    }

    /** Abandons the attempts under way. A client releases its idle connections once nothing refers to it. */
    public void close() {
        closed = true;
        underWay.forEach(reply -> reply.completeExceptionally(new IOException("The webhook is closed")));
    }

    private static long headSize(HttpRequest request) {
        return request.headers().map().entrySet().stream()
                .flatMapToLong(header -> header.getValue().stream()
                        .mapToLong(value -> header.getKey().length() + value.length() + ": \r\n".length()))
                .sum();
    }

    private Outcome judge(Reply reply) {
        String error = "HTTP " + reply.status();
        if (reply.status() / 100 == 2) {
            return Outcome.delivered();
        } else if (!OUTAGES.contains(reply.status())) {
            return new Outcome.Failed(error, reply.excerpt(), false);
        }
        log(error
                + switch (reply.status()) {
                    case 401, 403 -> " (check the credentials and the secret)";
                    case 404 -> " (check the URL)";
                    default -> "";
                });
        return new Outcome.Unavailable(new IOException(error), reply.retryAfter(Instant.now()));
    }

    private Outcome judge(Throwable failure) {
        Throwable cause = Causes.unwrap(failure);
        if (!closed) {
            log(describe(cause));
        }
        return Outcome.unavailable(cause);
    }

    /** Only TLS's own messages are shown. Others may quote the response. */
    private String describe(Throwable failure) {
        List<Throwable> chain = Causes.chain(failure);
        for (Throwable cause : chain) {
            if (cause instanceof TimeoutException || cause instanceof HttpTimeoutException) {
                return "no whole response within " + timeout.toMillis() + " ms";
            } else if (cause instanceof SSLException) {
                return "TLS failed: " + String.valueOf(cause.getMessage()).replaceAll("\\p{Cc}", " ");
            } else if (cause instanceof UnresolvedAddressException) {
                return "its host name doesn't resolve";
            }
        }
        return chain.stream().anyMatch(ConnectException.class::isInstance)
                ? "can't connect"
                : "the exchange broke off with " + Causes.describe(failure);
    }

    private void log(String reason) {
        if (isNews(reason)) {
            LOG.warn("{}: the webhook at {} is unavailable, so its messages wait: {}", name, requests.origin(), reason);
        }
    }

    private synchronized boolean isNews(String reason) {
        long now = System.nanoTime();
        if (now - periodBegan >= LOG_PERIOD) {
            periodBegan = now;
            logged.clear();
        }
        return logged.size() < LINES_A_PERIOD && logged.add(reason);
    }
}
