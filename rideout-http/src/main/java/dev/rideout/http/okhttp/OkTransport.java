package dev.rideout.http.okhttp;

import dev.rideout.Clock;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.Attempt;
import dev.rideout.http.call.Fault;
import dev.rideout.http.call.HttpRules;
import dev.rideout.http.call.Pools;
import dev.rideout.http.call.Route;
import dev.rideout.http.call.Transport;
import dev.rideout.spi.Deadline;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.net.UnknownServiceException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLHandshakeException;
import okhttp3.HttpUrl;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/** Sends a request down the rest of OkHttp's chain. */
final class OkTransport implements Transport<OkReply> {
    /** OkHttp wakes no interceptor when a call is cancelled, so a wait looks this often. */
    private static final Duration GLANCE = Duration.ofMillis(25);

    private final Interceptor.Chain chain;
    private final Request request;
    private final Origin origin;
    private final Pools<Generation> pools;
    private final Clock clock;
    private final HopInterceptor network;
    private final long length;
    private boolean connected;

    OkTransport(Interceptor.Chain chain, HopInterceptor network, Pools<Generation> pools, Clock clock) {
        this.network = network;
        this.chain = chain;
        this.pools = pools;
        this.clock = clock;
        request = chain.request();
        origin = originOf(request.url());
        length = length(request.body());
    }

    static Origin originOf(HttpUrl url) {
        return new Origin(url.scheme(), url.host(), url.port());
    }

    static HttpUrl rebase(HttpUrl url, Origin to) {
        return url.newBuilder()
                .scheme(to.scheme())
                .host(to.host())
                .port(to.port())
                .build();
    }

    @Override
    public Origin origin() {
        return origin;
    }

    @Override
    public String method() {
        return request.method();
    }

    @Override
    public @Nullable String header(String name) {
        return request.header(name);
    }

    @Override
    public Route route() {
        return Route.of(
                request.method(), request.url().encodedPath(), request.url().encodedQuery());
    }

    @Override
    public boolean hasTimeout() {
        return chain.readTimeoutMillis() > 0 || chain.call().timeout().timeoutNanos() > 0;
    }

    /** Every client has timeouts unless they are turned off, so they show no choice. */
    @Override
    public boolean overridesAttemptTimeout() {
        return false;
    }

    @Override
    public long bodyLength() {
        return length;
    }

    @Override
    public boolean repeatable() {
        RequestBody body = request.body();
        // Many a body copies a stream without saying that it is one-shot. Only a known length makes OkHttp notice a
        // short copy.
        return body == null || (!body.isOneShot() && !body.isDuplex() && length >= 0 && length == length(body));
    }

    @Override
    public OkReply send(Attempt attempt) throws IOException {
        Hops hops = new Hops(attempt, clock, network.idle, chain.readTimeoutMillis());
        Request.Builder aimed = request.newBuilder();
        if (!attempt.target().equals(origin)) {
            aimed.url(rebase(request.url(), attempt.target()));
        }
        attempt.generatedKey().ifPresent(key -> aimed.header(HttpRules.KEY, key));
        Pools<Generation>.Lease lease = pools.lease(attempt.target(), attempt.connectedSince());
        boolean spoiled = false;
        network.underWay.put(chain.call(), hops);
        try {
            Interceptor.Chain rest =
                    chain.withDns(lease.pool().resolver(chain.getDns())).withRetryOnConnectionFailure(false);
            return new OkReply(Hops.reveal(
                    proceed(attempt.limit().map(limit -> within(limit, rest)).orElse(rest), aimed.build())));
        } catch (IOException e) {
            connected = hops.connected();
            spoiled = classify(e).spoilsConnection();
            throw e;
        } finally {
            network.underWay.remove(chain.call());
            if (spoiled) {
                hops.retireConnection();
            }
            lease.end(spoiled);
        }
    }

    /** Each closed connection leaves the pool, so this ends with a new one at the latest. */
    private static Response proceed(Interceptor.Chain rest, Request request) throws IOException {
        while (true) {
            try {
                return rest.proceed(request);
            } catch (IdleConnections.ClosedException expected) {
                // Nothing was sent, and a server that closes an idle connection has not failed.
            }
        }
    }

    private static Interceptor.Chain within(Duration limit, Interceptor.Chain rest) {
        return rest.withConnectTimeout(shorter(rest.connectTimeoutMillis(), limit), TimeUnit.MILLISECONDS)
                .withWriteTimeout(shorter(rest.writeTimeoutMillis(), limit), TimeUnit.MILLISECONDS)
                .withReadTimeout(shorter(rest.readTimeoutMillis(), limit), TimeUnit.MILLISECONDS);
    }

    @Override
    public Fault classify(Throwable failure) {
        if (chain.call().isCanceled() || Thread.currentThread().isInterrupted()) {
            return Fault.ABANDONED;
        } else if (failure instanceof ProtocolException || failure instanceof UnknownServiceException) {
            return Fault.PERMANENT;
        } else if (!connected && Fault.isUntrusted(failure)) {
            return Fault.UNTRUSTED;
        } else if (!connected && isConnectFailure(failure)) {
            return Fault.UNREACHABLE;
        } else if (Fault.isTimeout(failure)) {
            return Fault.TIMED_OUT;
        }
        // OkHttp's module doesn't export this type. REFUSED_STREAM proves nothing: HAProxy 2.6 sends it after delivery.
        return connected && failure.getClass().getName().equals("okhttp3.internal.http2.ConnectionShutdownException")
                ? Fault.REFUSED
                : Fault.LOST;
    }

    @Override
    public void pause(Clock on, Duration wait) throws InterruptedException {
        Deadline end = Deadline.at(on, on.nanoTime() + wait.toNanos());
        do {
            on.sleep(Collections.min(List.of(GLANCE, end.remaining())));
        } while (!end.passed() && !chain.call().isCanceled());
    }

    /** That we saw no hop is not proof enough: our network interceptor may have been removed. */
    private static boolean isConnectFailure(Throwable failure) {
        return failure instanceof ConnectException
                || failure instanceof NoRouteToHostException
                || failure instanceof UnknownHostException
                || failure instanceof SSLHandshakeException
                || (failure instanceof SocketTimeoutException
                        && "connect timed out".equalsIgnoreCase(failure.getMessage()));
    }

    private static long length(@Nullable RequestBody body) {
        try {
            return body == null ? 0 : body.contentLength();
        } catch (IOException e) {
            return -1;
        }
    }

    /** To OkHttp, zero is no limit. */
    private static int shorter(int own, Duration limit) {
        return (int) Math.min(own == 0 ? Integer.MAX_VALUE : own, limit.toMillis());
    }
}
