package dev.rideout.http.jdk;

import dev.rideout.http.call.Reply;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscriber;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** A response that is either discarded or, once, read by the user's handler. */
final class HeldResponse<T> implements Reply {
    private final HttpResponse<T> head;
    private final HeldBody<T> held;
    private final @Nullable HttpResponse<T> previous;

    HeldResponse(HttpResponse<T> head, HeldBody<T> held, @Nullable HttpResponse<T> previous) {
        this.head = head;
        this.held = held;
        this.previous = previous;
    }

    @Override
    public int status() {
        return head.statusCode();
    }

    @Override
    public @Nullable String header(String name) {
        return head.headers().firstValue(name).orElse(null);
    }

    @Override
    public void discard() {
        held.discard();
    }

    /** Cancelling the future ends the download. */
    CompletableFuture<HttpResponse<T>> readWith(BodyHandler<T> handler) {
        CompletableFuture<HttpResponse<T>> read = new CompletableFuture<>();
        var unusedRead = read.whenComplete((response, failure) -> {
            if (failure != null) {
                held.abort(failure);
            }
        });
        try {
            BodySubscriber<T> subscriber = handler.apply(new Info(status(), head.headers(), head.version()));
            held.attach(subscriber, read::completeExceptionally);
            var unused = subscriber.getBody().whenComplete((body, failure) -> {
                if (failure == null) {
                    read.complete(withBody(body));
                } else {
                    read.completeExceptionally(failure);
                }
            });
        } catch (RuntimeException | Error e) {
            read.completeExceptionally(e);
        }
        return read;
    }

    HttpResponse<T> withBody(@Nullable T body) {
        return new Response<>(head, body, previous);
    }

    private record Info(int statusCode, HttpHeaders headers, HttpClient.Version version)
            implements HttpResponse.ResponseInfo {}

    private static final class Response<T> implements HttpResponse<T> {
        private final HttpResponse<T> head;
        private final @Nullable T body;
        private final @Nullable HttpResponse<T> previous;

        Response(HttpResponse<T> head, @Nullable T body, @Nullable HttpResponse<T> previous) {
            this.head = head;
            this.body = body;
            this.previous = previous;
        }

        @Override
        public @Nullable T body() {
            return body;
        }

        @Override
        public Optional<HttpResponse<T>> previousResponse() {
            return Optional.ofNullable(previous).or(head::previousResponse);
        }

        @Override
        public int statusCode() {
            return head.statusCode();
        }

        @Override
        public HttpRequest request() {
            return head.request();
        }

        @Override
        public HttpHeaders headers() {
            return head.headers();
        }

        @Override
        public Optional<SSLSession> sslSession() {
            return head.sslSession();
        }

        @Override
        public URI uri() {
            return head.uri();
        }

        @Override
        public HttpClient.Version version() {
            return head.version();
        }

        @Override
        public String toString() {
            return head.toString();
        }
    }
}
