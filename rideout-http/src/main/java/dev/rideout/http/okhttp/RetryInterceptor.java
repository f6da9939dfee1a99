package dev.rideout.http.okhttp;

import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.Exchange;
import dev.rideout.http.call.Pools;
import dev.rideout.http.call.Upstreams;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.OptionalLong;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;

/** Runs each call through an {@link Exchange}. */
final class RetryInterceptor implements Interceptor {
    final HopInterceptor network;
    private final Upstreams upstreams;
    private final OkHttpClient plain;
    private final Pools<Generation> pools;

    RetryInterceptor(Upstreams upstreams, OkHttpClient plain) {
        this.upstreams = upstreams;
        this.plain = plain;
        network = new HopInterceptor(upstreams.clock());
        // A generation has nothing to end: its connections idle out of OkHttp's own pool.
        pools = new Pools<>(
                Generation.FIRST,
                Generation::new,
                old -> {},
                any -> true,
                upstreams.maxConnectionAge(),
                upstreams.clock());
    }

    @Override
    public Response intercept(Chain chain) throws IOException {
        // OkHttp shows a WebSocket's hops to no network interceptor, and answers a cache miss with a 504 of its own.
        if ("websocket".equalsIgnoreCase(chain.request().header("Upgrade"))
                || chain.request().cacheControl().onlyIfCached()) {
            return chain.proceed(chain.request());
        }
        try {
            OkReply reply = new Exchange<>(upstreams, new OkTransport(chain, network, pools, upstreams.clock())).send();
            Exchange.handOver(reply, reply.response());
            return reply.response();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted");
        }
    }

    int check(URI uri, Duration timeout) throws IOException {
        Pools<Generation>.Lease lease = pools.lease(Origin.of(uri), OptionalLong.empty());
        boolean spoiled = false;
        try (Response response = plain.newBuilder()
                .dns(lease.pool().resolver(plain.dns()))
                .followRedirects(false)
                .cache(null)
                .callTimeout(timeout)
                .build()
                .newCall(new Request.Builder().url(uri.toString()).build())
                .execute()) {
            return response.code();
        } catch (InterruptedIOException e) {
            spoiled = true;
            throw e;
        } finally {
            lease.end(spoiled);
        }
    }
}
