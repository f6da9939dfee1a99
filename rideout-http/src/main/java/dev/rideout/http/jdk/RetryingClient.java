package dev.rideout.http.jdk;

import dev.rideout.Clock;
import dev.rideout.http.balance.HealthChecks;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.Exchange;
import dev.rideout.http.call.Pools;
import dev.rideout.http.call.Stages;
import dev.rideout.http.call.Upstreams;
import dev.rideout.spi.RetryMark;
import java.io.IOException;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** The client that users hold. It settles on a response first, and only then shows it to their handler. */
public final class RetryingClient extends HttpClient {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration AGELESS = Duration.ofDays(100 * 365);

    private final HttpClient delegate;
    private final HttpClient.Builder settings;
    private final Upstreams upstreams;
    private final Pools<PooledClient> pools;
    private final boolean copyable;
    private final HealthChecks.Sender checker = this::check;
    private volatile boolean shutDown;

    private RetryingClient(HttpClient delegate, HttpClient.Builder settings, boolean copyable, Upstreams upstreams) {
        this.delegate = delegate;
        this.settings = settings;
        this.upstreams = upstreams;
        this.copyable = copyable;
        if (hidesRedirects() && upstreams.hasServices()) {
            throw new IllegalArgumentException(delegate.getClass().getName()
                    + " follows redirects by itself, which could take credentials beyond a service's endpoints."
                    + " Build it with Redirect.NEVER, or give RideoutHttp.client the JDK's builder.");
        }
        boolean fitAsItIs = !copyable
                || (redirects() == Redirect.NEVER && delegate.connectTimeout().isPresent());
        pools = new Pools<>(
                fitAsItIs ? PooledClient.borrowed(delegate) : copy(),
                this::copy,
                old -> old.retire(upstreams.clock()),
                PooledClient::hasEnded,
                // A copy must be challenged anew, and an upload that is read from a stream wouldn't survive that.
                delegate.authenticator().isPresent() ? AGELESS : upstreams.maxConnectionAge(),
                upstreams.clock());
        if (!copyable) {
            pools.freeze();
        }
    }

    /** Wrapping a wrapper replaces it, so that there is one layer of retries. */
    public static HttpClient around(HttpClient delegate, Upstreams upstreams) {
        if (delegate instanceof RetryingClient ours) {
            return start(ours.delegate, ours.settings, ours.copyable, upstreams);
        }
        Optional<HttpClient.Builder> settings = Clients.settingsOf(delegate);
        return start(delegate, settings.orElseGet(HttpClient::newBuilder), settings.isPresent(), upstreams);
    }

    /** Takes the builder over, and makes every copy with it. */
    public static HttpClient from(HttpClient.Builder settings, Upstreams upstreams) {
        HttpClient delegate = settings.build();
        return start(delegate, settings, Clients.canCopy(delegate), upstreams);
    }

    private static HttpClient start(
            HttpClient delegate, HttpClient.Builder settings, boolean copyable, Upstreams upstreams) {
        RetryingClient client = new RetryingClient(delegate, settings, copyable, upstreams);
        upstreams.checks().offer(client.checker);
        return client;
    }

    /** A client with no connections, which follows no redirect and doesn't take for ever to connect. */
    private PooledClient copy() {
        return PooledClient.build(settings.followRedirects(Redirect.NEVER)
                .connectTimeout(delegate.connectTimeout().orElse(CONNECT_TIMEOUT)));
    }

    @Override
    public <T> HttpResponse<T> send(HttpRequest request, BodyHandler<T> handler)
            throws IOException, InterruptedException {
        Objects.requireNonNull(handler, "handler");
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        HeldResponse<T> reply = new Exchange<>(upstreams, new JdkTransport<T>(this, request, null)).send();
        HttpResponse<T> response = await(reply.readWith(handler));
        Exchange.handOver(reply, response);
        return response;
    }

    @Override
    public <T> CompletableFuture<HttpResponse<T>> sendAsync(HttpRequest request, BodyHandler<T> handler) {
        return sendAsync(request, handler, null);
    }

    @Override
    public <T> CompletableFuture<HttpResponse<T>> sendAsync(
            HttpRequest request, BodyHandler<T> handler, @Nullable PushPromiseHandler<T> pushes) {
        Objects.requireNonNull(handler, "handler");
        RetryMark mark = RetryMark.current();
        CompletableFuture<HttpResponse<T>> outcome = new CallFuture<>();
        CompletableFuture<HeldResponse<T>> call =
                Exchange.sendAsync(upstreams, new JdkTransport<>(this, request, pushes));
        Stages.cancelWith(outcome, call);
        var unused = call.thenCompose(reply -> {
                    CompletableFuture<HttpResponse<T>> read = reply.readWith(handler);
                    Stages.cancelWith(outcome, read);
                    return read;
                })
                .whenComplete((response, failure) -> {
                    // A call that the user chains to this one works for the same inbound request.
                    try (RetryMark.Binding bound = RetryMark.bind(mark)) {
                        if (failure == null) {
                            outcome.complete(response);
                        } else {
                            outcome.completeExceptionally(failure);
                        }
                    }
                });
        return outcome;
    }

    /** Waits as the JDK's {@code send} does: an interrupt cancels the work. */
    <V> V await(CompletableFuture<V> work) throws IOException, InterruptedException {
        try {
            return clock().await(work);
        } catch (InterruptedException e) {
            if (!work.cancel(true) && !work.isCompletedExceptionally() && work.join() instanceof HeldResponse<?> late) {
                late.discard();
            }
            throw e;
        } catch (ExecutionException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            if (cause instanceof IOException failure) {
                throw failure;
            } else if (cause instanceof IllegalArgumentException || cause instanceof SecurityException) {
                throw (RuntimeException) cause;
            }
            throw new IOException(cause);
        }
    }

    Clock clock() {
        return upstreams.clock();
    }

    Pools<PooledClient>.Lease lease(URI uri, OptionalLong since) {
        return pools.lease(Origin.of(uri), since);
    }

    /** Whether only a second sending would make the client look at a request's body again. */
    boolean readsBodyOncePerSending() {
        return Clients.canCopy(delegate)
                && !hidesRedirects()
                && delegate.authenticator().isEmpty();
    }

    /** Whether the response from this address will have neither a TLS session nor a challenge before it. */
    boolean isPlain(URI uri) {
        return copyable && delegate.authenticator().isEmpty() && "http".equalsIgnoreCase(uri.getScheme());
    }

    boolean isShutDown() {
        return shutDown;
    }

    /** The redirects that we follow in the delegate's place. */
    Redirect redirects() {
        return copyable ? delegate.followRedirects() : Redirect.NEVER;
    }

    /** Whether one send of the delegate's may be several requests, of which we see only the last. */
    boolean hidesHops() {
        String resendsAll = System.getProperty("jdk.httpclient.enableAllMethodRetry");
        return hidesRedirects()
                || delegate.authenticator().isPresent()
                || (resendsAll != null && (resendsAll.isEmpty() || Boolean.parseBoolean(resendsAll)));
    }

    private boolean hidesRedirects() {
        return !copyable && delegate.followRedirects() != Redirect.NEVER;
    }

    private int check(URI uri, Duration timeout) throws IOException, InterruptedException {
        HeldResponse<Void> reply = await(Hop.<Void>send(
                this,
                HttpRequest.newBuilder(uri).build(),
                Optional.of(timeout),
                OptionalLong.empty(),
                null,
                null,
                true));
        reply.discard();
        return reply.status();
    }

    private List<HttpClient> freeze() {
        return pools.freeze().stream().map(PooledClient::client).toList();
    }

    // From JDK 21 on these four override HttpClient's, and its close() is built on them.

    public void shutdown() {
        shutDown = true;
        upstreams.checks().withdraw(checker);
        freeze().forEach(Clients::shutdown);
        Clients.shutdown(delegate);
    }

    public void shutdownNow() {
        shutdown();
        freeze().forEach(Clients::shutdownNow);
        Clients.shutdownNow(delegate);
    }

    public boolean isTerminated() {
        return shutDown && Clients.isTerminated(delegate) && freeze().stream().allMatch(Clients::isTerminated);
    }

    public boolean awaitTermination(Duration duration) throws InterruptedException {
        long start = System.nanoTime();
        if (!Clients.awaitTermination(delegate, duration)) {
            return false;
        }
        for (HttpClient client : freeze()) {
            long left = TimeUnit.NANOSECONDS.convert(duration) - (System.nanoTime() - start);
            if (!Clients.awaitTermination(client, Duration.ofNanos(Math.max(0, left)))) {
                return false;
            }
        }
        return true;
    }

    @Override
    public WebSocket.Builder newWebSocketBuilder() {
        return delegate.newWebSocketBuilder();
    }

    @Override
    public Optional<CookieHandler> cookieHandler() {
        return delegate.cookieHandler();
    }

    @Override
    public Optional<Duration> connectTimeout() {
        return delegate.connectTimeout();
    }

    @Override
    public Redirect followRedirects() {
        return delegate.followRedirects();
    }

    @Override
    public Optional<ProxySelector> proxy() {
        return delegate.proxy();
    }

    @Override
    public SSLContext sslContext() {
        return delegate.sslContext();
    }

    @Override
    public SSLParameters sslParameters() {
        return delegate.sslParameters();
    }

    @Override
    public Optional<Authenticator> authenticator() {
        return delegate.authenticator();
    }

    @Override
    public Version version() {
        return delegate.version();
    }

    @Override
    public Optional<Executor> executor() {
        return delegate.executor();
    }
}
