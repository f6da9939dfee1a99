package dev.rideout.http.jdk;

import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.Attempt;
import dev.rideout.http.call.Fault;
import dev.rideout.http.call.HttpRules;
import dev.rideout.http.call.Route;
import dev.rideout.http.call.Stages;
import dev.rideout.http.call.Transport;
import dev.rideout.spi.Deadline;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Sends a request hop by hop, so that it is known which hops went out. */
final class JdkTransport<T> implements Transport.Async<HeldResponse<T>> {
    private final RetryingClient client;
    private final HttpRequest request;
    private final Origin origin;
    private final @Nullable PushPromiseHandler<T> pushes;
    private final @Nullable StreamedBody streamed;

    JdkTransport(RetryingClient client, HttpRequest request, @Nullable PushPromiseHandler<T> pushes) {
        this.client = client;
        this.request = request;
        this.pushes = pushes;
        origin = Origin.of(request.uri());
        BodyPublisher body = request.bodyPublisher().orElse(null);
        streamed = body == null || StreamedBody.isRepeatable(body) ? null : new StreamedBody(body);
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
        return request.headers().firstValue(name).orElse(null);
    }

    @Override
    public Route route() {
        return Route.of(
                request.method(), request.uri().getRawPath(), request.uri().getRawQuery());
    }

    @Override
    public boolean hasTimeout() {
        return request.timeout().isPresent();
    }

    @Override
    public boolean overridesAttemptTimeout() {
        return hasTimeout();
    }

    @Override
    public long bodyLength() {
        return request.bodyPublisher().map(BodyPublisher::contentLength).orElse(0L);
    }

    @Override
    public boolean repeatable() {
        return streamed == null;
    }

    @Override
    public Fault classify(Throwable failure) {
        return client.isShutDown() || (streamed != null && streamed.broke())
                ? Fault.ABANDONED
                : Hop.classify(failure, request.method());
    }

    @Override
    public HeldResponse<T> send(Attempt attempt) throws IOException, InterruptedException {
        return client.await(start(attempt, true));
    }

    @Override
    public CompletableFuture<HeldResponse<T>> sendAsync(Attempt attempt) {
        return start(attempt, false);
    }

    private CompletableFuture<HeldResponse<T>> start(Attempt attempt, boolean blocking) {
        if (client.hidesHops()) {
            attempt.noteHopSent();
        }
        Journey journey = new Journey(attempt, blocking);
        try {
            journey.go(firstHop(attempt), attempt.limit(), null, 1);
        } catch (RuntimeException e) {
            journey.outcome.completeExceptionally(e);
        }
        return journey.outcome;
    }

    private HttpRequest firstHop(Attempt attempt) {
        if (attempt.target().equals(origin) && attempt.generatedKey().isEmpty() && streamed == null) {
            return request;
        }
        HttpRequest.Builder first = HttpRequest.newBuilder(request, (name, value) -> true)
                .uri(attempt.target().rebase(request.uri()));
        attempt.generatedKey().ifPresent(key -> first.header(HttpRules.KEY, key));
        if (streamed != null) {
            first.method(request.method(), streamed);
        }
        return first.build();
    }

    /** The hops of one attempt. */
    private final class Journey {
        final CompletableFuture<HeldResponse<T>> outcome = new CompletableFuture<>();
        private final Attempt attempt;
        private final Optional<Deadline> deadline;
        private final boolean blocking;

        Journey(Attempt attempt, boolean blocking) {
            this.blocking = blocking;
            this.attempt = attempt;
            deadline = attempt.limit()
                    .map(limit -> Deadline.at(client.clock(), client.clock().nanoTime() + limit.toNanos()));
        }

        void go(HttpRequest hop, Optional<Duration> limit, @Nullable HttpResponse<T> previous, int number) {
            attempt.noteHop(Origin.of(hop.uri()), hop.method());
            CompletableFuture<HeldResponse<T>> sent = Hop.send(
                    client,
                    attempt.mayArriveTwice() ? hop : SingleSend.of(hop, client.readsBodyOncePerSending()),
                    limit,
                    attempt.connectedSince(),
                    pushes,
                    previous,
                    blocking);
            Stages.cancelWith(outcome, sent);
            var unused = sent.whenComplete((reply, failure) -> {
                if (failure != null) {
                    outcome.completeExceptionally(failure);
                    return;
                }
                try {
                    arrived(hop, reply, number);
                } catch (IOException | RuntimeException e) {
                    reply.discard();
                    outcome.completeExceptionally(e);
                }
            });
        }

        private void arrived(HttpRequest hop, HeldResponse<T> reply, int number) throws IOException {
            attempt.noteHopSent();
            Optional<HttpRequest> next = Redirects.next(client.redirects(), attempt, hop, reply, number);
            if (next.isEmpty() || outcome.isDone()) {
                Stages.deliver(outcome, reply);
                return;
            }
            Optional<Duration> left = deadline.map(Deadline::remaining);
            if (left.filter(Duration::isZero).isPresent()) {
                throw new HttpTimeoutException("request timed out");
            }
            reply.discard();
            go(next.get(), left, reply.withBody(null), number + 1);
        }
    }
}
