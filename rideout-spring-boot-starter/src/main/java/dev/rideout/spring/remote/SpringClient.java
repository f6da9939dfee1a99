package dev.rideout.spring.remote;

import dev.rideout.spi.RetryMark;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.ProxySelector;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** What Spring's request factory sends through: it makes each request fit to be retried, and hands it to rideout-http. */
final class SpringClient extends HttpClient {
    private final Supplier<HttpClient> retrying;
    private final @Nullable Duration attemptTimeout;
    private final @Nullable Duration bodyTimeout;

    SpringClient(Supplier<HttpClient> retrying, @Nullable Duration attemptTimeout, @Nullable Duration bodyTimeout) {
        this.retrying = retrying;
        this.attemptTimeout = attemptTimeout;
        this.bodyTimeout = bodyTimeout;
    }

    @Override
    public <T> HttpResponse<T> send(HttpRequest request, BodyHandler<T> handler)
            throws IOException, InterruptedException {
        RequestBody body = new RequestBody();
        HttpResponse<T> response = null;
        try {
            response = retrying.get().send(prepared(request, body), timed(handler));
            return response;
        } finally {
            body.release(response != null);
        }
    }

    @Override
    public <T> CompletableFuture<HttpResponse<T>> sendAsync(HttpRequest request, BodyHandler<T> handler) {
        return sendAsync(request, handler, null);
    }

    /** Blocks while a small body is written. Spring's factory, the only caller, waits for the response anyway. */
    @Override
    public <T> CompletableFuture<HttpResponse<T>> sendAsync(
            HttpRequest request, BodyHandler<T> handler, @Nullable PushPromiseHandler<T> pushes) {
        RequestBody body = new RequestBody();
        RetryMark inbound = RetryMark.current();
        RetryMark own = new RetryMark();
        try (RetryMark.Binding bound = RetryMark.bind(own)) {
            // As with the JDK's own futures, cancelling a dependent stage cancels the call.
            return retrying.get()
                    .sendAsync(prepared(request, body), timed(handler), pushes)
                    .whenComplete((response, failure) -> {
                        body.release(failure == null);
                        if (own.isSet()) {
                            RetryMark.set(inbound);
                        }
                    })
                    .thenApply(response ->
                            own.isSet() && response.statusCode() >= 400 ? new RetriedResponse<>(response) : response);
        } catch (IOException | RuntimeException e) {
            body.release(false);
            return CompletableFuture.failedFuture(e);
        } catch (InterruptedException e) {
            body.release(false);
            Thread.currentThread().interrupt();
            // Spring's wait for this future sees the interrupt, as it would have without us.
            return new CompletableFuture<>();
        }
    }

    private HttpRequest prepared(HttpRequest request, RequestBody body) throws IOException, InterruptedException {
        HttpRequest.Builder copy = HttpRequest.newBuilder(request, (name, value) -> true);
        if (attemptTimeout != null) {
            copy.timeout(attemptTimeout);
        }
        if (request.bodyPublisher().isPresent()) {
            copy.method(
                    request.method(), body.repeatable(request.bodyPublisher().get()));
        }
        return copy.build();
    }

    @SuppressWarnings("unchecked") // Spring asks for an InputStream, and no subclass of it.
    private <T> BodyHandler<T> timed(BodyHandler<T> handler) {
        Duration limit = bodyTimeout;
        if (limit == null) {
            return handler;
        }
        return response -> BodySubscribers.mapping(
                handler.apply(response),
                body -> body instanceof InputStream stream ? (T) new TimedStream(stream, limit) : body);
    }

    @Override
    public Optional<CookieHandler> cookieHandler() {
        return retrying.get().cookieHandler();
    }

    @Override
    public Optional<Duration> connectTimeout() {
        return retrying.get().connectTimeout();
    }

    @Override
    public Redirect followRedirects() {
        return retrying.get().followRedirects();
    }

    @Override
    public Optional<ProxySelector> proxy() {
        return retrying.get().proxy();
    }

    @Override
    public SSLContext sslContext() {
        return retrying.get().sslContext();
    }

    @Override
    public SSLParameters sslParameters() {
        return retrying.get().sslParameters();
    }

    @Override
    public Optional<Authenticator> authenticator() {
        return retrying.get().authenticator();
    }

    @Override
    public Version version() {
        return retrying.get().version();
    }

    @Override
    public Optional<Executor> executor() {
        return retrying.get().executor();
    }

    /** A response's body that is closed under its reader when the time is up, as Spring does it. */
    private static final class TimedStream extends FilterInputStream {
        private final CompletableFuture<Boolean> timer = new CompletableFuture<>();

        TimedStream(InputStream body, Duration limit) {
            super(body);
            var unused = timer.completeOnTimeout(true, limit.toMillis(), TimeUnit.MILLISECONDS)
                    .thenRun(() -> {
                        try {
                            body.close();
                        } catch (IOException e) {
                            throw new UncheckedIOException(e);
                        }
                    });
        }

        @Override
        public void close() throws IOException {
            timer.cancel(false);
            super.close();
        }
    }
}
