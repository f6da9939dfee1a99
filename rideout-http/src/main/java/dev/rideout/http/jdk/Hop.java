package dev.rideout.http.jdk;

import dev.rideout.Clock;
import dev.rideout.http.call.Fault;
import dev.rideout.http.call.Pools;
import dev.rideout.http.call.Stages;
import dev.rideout.spi.Causes;
import java.io.IOException;
import java.net.ConnectException;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request through a client of the JDK's, up to the response's headers. */
final class Hop {
    /** Only the JDK's own timer can tell that no connection was made. From JDK 26 on it would cut the body too. */
    private static final boolean TIMER_ENDS_AT_HEADERS = Runtime.version().feature() < 26;

    /** Our timer waits this long for the JDK's, which starts afresh with each hidden resend. */
    private static final Duration GRACE = Duration.ofMillis(TIMER_ENDS_AT_HEADERS ? 100 : 0);

    private Hop() {}

    /** @param limit Rideout's own, beside any that the request has */
    static <T> CompletableFuture<HeldResponse<T>> send(
            RetryingClient client,
            HttpRequest request,
            Optional<Duration> limit,
            OptionalLong connectedSince,
            @Nullable PushPromiseHandler<T> pushes,
            @Nullable HttpResponse<T> previous,
            boolean blocking) {
        if (client.isShutDown()) {
            return CompletableFuture.failedFuture(new IOException("The client has been shut down"));
        }
        Clock clock = client.clock();
        HeldBody<T> body = new HeldBody<>(clock);
        boolean early = blocking && client.isPlain(request.uri());
        Pools<PooledClient>.Lease lease = client.lease(request.uri(), connectedSince);
        CompletableFuture<HttpResponse<T>> sent =
                start(lease.pool().client(), within(limit, request), body, pushes, early);

        CompletableFuture<HttpResponse<T>> headers = new CompletableFuture<>();
        Clock.Task timer = limit.isEmpty()
                ? () -> {}
                : clock.schedule(
                        limit.get().plus(GRACE),
                        () -> clock.execute(
                                () -> headers.completeExceptionally(new HttpTimeoutException("request timed out"))));
        var unusedSent = sent.whenComplete((response, failure) -> {
            if (failure == null) {
                SingleSend.release(request);
                headers.complete(response);
            } else {
                headers.completeExceptionally(SingleSend.explain(request, Causes.unwrap(failure)));
            }
        });
        CompletableFuture<HeldResponse<T>> reply = new CompletableFuture<>();
        Stages.cancelWith(reply, headers);
        var unusedHeaders = headers.whenComplete((response, failure) -> {
            timer.cancel();
            try {
                if (failure != null) {
                    sent.cancel(true);
                    body.cancel();
                    lease.end(failure instanceof IOException
                            && classify(failure, request.method()).spoilsConnection());
                } else if (pushes == null) {
                    // A pushed response may outlast this one unseen, so a client that takes any is left to be
                    // collected.
                    body.whenReceived(() -> lease.end(false));
                }
            } finally {
                if (failure != null) {
                    reply.completeExceptionally(failure);
                } else if (!reply.complete(new HeldResponse<>(response, body, previous))) {
                    body.cancel();
                }
            }
        });
        return reply;
    }

    static Fault classify(Throwable failure, String method) {
        if (failure instanceof ConnectException || failure instanceof HttpConnectTimeoutException) {
            return Fault.UNREACHABLE;
        } else if (Fault.isTimeout(failure)) {
            return Fault.TIMED_OUT;
        } else if (failure instanceof Redirects.InvalidException) {
            return Fault.PERMANENT;
        } else if (Fault.isUntrusted(failure)) {
            return Fault.UNTRUSTED;
        } else if ("request not processed by peer".equals(failure.getMessage())) {
            // The JDK has no type for REFUSED_STREAM, or for a stream past a GOAWAY. It has resent either once.
            return Fault.LOST_TWICE;
        }
        return method.equals("GET") || method.equals("HEAD") ? Fault.LOST_TWICE : Fault.LOST;
    }

    private static HttpRequest within(Optional<Duration> limit, HttpRequest request) {
        return limit.filter(ours -> TIMER_ENDS_AT_HEADERS
                        && request.timeout()
                                .filter(own -> own.compareTo(ours) <= 0)
                                .isEmpty())
                .map(ours -> HttpRequest.newBuilder(request, (name, value) -> true)
                        .timeout(ours)
                        .build())
                .orElse(request);
    }

    private static <T> CompletableFuture<HttpResponse<T>> start(
            HttpClient sender,
            HttpRequest request,
            HeldBody<T> body,
            @Nullable PushPromiseHandler<T> pushes,
            boolean early) {
        try {
            if (early) {
                return EarlyHead.sendAsync(sender, request, body);
            }
            return pushes == null
                    ? sender.sendAsync(request, info -> body)
                    : sender.sendAsync(request, info -> body, pushes);
        } catch (RuntimeException e) {
            return CompletableFuture.failedFuture(e);
        }
    }
}
