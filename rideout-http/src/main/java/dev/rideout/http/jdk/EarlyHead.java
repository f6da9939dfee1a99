package dev.rideout.http.jdk;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * A response made from what the JDK shows a body handler. The JDK's own reaches the future of {@code sendAsync} by way
 * of the common pool, which before JDK 25 is a new thread for each request on up to two processors. A future that is
 * complete by then is spared that. A handler sees no TLS session and no earlier response, so there must be none.
 */
record EarlyHead<T>(HttpRequest request, HttpResponse.ResponseInfo info) implements HttpResponse<T> {
    /** Like the client's own method. What depends on the future may run on the client's executor. */
    static <T> CompletableFuture<HttpResponse<T>> sendAsync(HttpClient sender, HttpRequest request, HeldBody<T> body) {
        CompletableFuture<HttpResponse<T>> head = new CompletableFuture<>();
        CompletableFuture<HttpResponse<T>> sent = sender.sendAsync(request, info -> {
            body.whenAccepted(() -> head.complete(new EarlyHead<>(request, info)));
            return body;
        });
        var unused = head.thenAccept(sent::complete);
        return sent;
    }

    @Override
    public int statusCode() {
        return info.statusCode();
    }

    @Override
    public HttpHeaders headers() {
        return info.headers();
    }

    @Override
    public HttpClient.Version version() {
        return info.version();
    }

    @Override
    public URI uri() {
        return request.uri();
    }

    @Override
    public @Nullable T body() {
        return null;
    }

    @Override
    public Optional<HttpResponse<T>> previousResponse() {
        return Optional.empty();
    }

    @Override
    public Optional<SSLSession> sslSession() {
        return Optional.empty();
    }

    @Override
    public String toString() {
        // The query stays out, since it may hold a secret.
        return "(" + request.method() + " " + uri().toString().split("\\?", 2)[0] + ") " + statusCode();
    }
}
