package dev.rideout.http.call;

import dev.rideout.Clock;
import dev.rideout.Dependency;
import dev.rideout.Failure;
import dev.rideout.Operation;
import dev.rideout.RejectedException;
import dev.rideout.http.NotSentException;
import dev.rideout.http.balance.Balancer;
import dev.rideout.http.balance.Balancer.Alternative;
import dev.rideout.http.balance.Balancer.Sign;
import dev.rideout.http.balance.Origin;
import dev.rideout.spi.Judged;
import dev.rideout.spi.Judged.Note;
import dev.rideout.spi.Judged.Ruling;
import dev.rideout.spi.RetryAfter;
import dev.rideout.spi.RetryMark;
import dev.rideout.spi.Scope;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request through the core's retry loop: it aims each attempt, and rules on how it ended. */
public final class Exchange<R extends Reply> {
    private static final Duration SHORTEST_TIMEOUT = Duration.ofMillis(1);

    private final Transport<R> transport;
    private final Clock clock;
    private final Dependency dependency;
    private final @Nullable Balancer balancer;
    private final Duration timeout;
    private final @Nullable String generatedKey;
    private final boolean keyed;
    private final boolean idempotent;
    private final @Nullable RetryMark mark = RetryMark.current();
    private final List<Origin> tried = new ArrayList<>();
    private volatile @Nullable Ruling ruling;
    private int attempts;

    public Exchange(Upstreams upstreams, Transport<R> transport) {
        this.transport = transport;
        Upstreams.Upstream upstream = upstreams.at(transport.origin());
        clock = upstreams.clock();
        dependency = upstream.dependency();
        balancer = upstream.balancer();
        timeout = transport.timeout().orElse(upstreams.attemptTimeout());
        String given = transport.header(HttpRules.KEY);
        boolean byMethod = HttpRules.isIdempotent(transport.method());
        generatedKey = given == null && !byMethod && upstream.honoursKeys()
                ? UUID.randomUUID().toString()
                : null;
        keyed = generatedKey != null || (given != null && !given.isBlank());
        idempotent = byMethod || keyed;
    }

    /** Makes the call on this thread. */
    public R send() throws IOException, InterruptedException {
        R reply;
        try {
            reply = dependency.callIdempotent(new Step<>(this::attempt));
        } catch (RejectedException | NotSentException e) {
            throwIfInterrupted();
            throw rejection(e);
        } catch (IOException e) {
            throwIfInterrupted();
            throw e;
        } catch (InterruptedException | RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IOException(e);
        }
        // An interrupt in a wait makes the core return the last failed reply.
        if (ruling != null && Thread.interrupted()) {
            reply.discard();
            throw new InterruptedException();
        }
        return reply;
    }

    /** Makes the call without blocking. Cancelling the future ends it. */
    public static <R extends Reply> CompletableFuture<R> sendAsync(Upstreams upstreams, Transport.Async<R> transport) {
        Exchange<R> exchange = new Exchange<>(upstreams, transport);
        CompletableFuture<R> call = exchange.dependency.callIdempotentAsync(
                exchange.new Step<CompletableFuture<R>>(() -> exchange.attemptAsync(transport)));
        return Stages.relay(
                call,
                (reply, failure) -> {},
                e -> e instanceof RejectedException || e instanceof NotSentException ? exchange.rejection(e) : e);
    }

    /** One that comes from inside an attempt, as from an interceptor's own call, says nothing of this request. */
    private IOException rejection(Throwable cause) {
        return attempts == 0 && cause instanceof RejectedException why
                ? new NotSentException(why)
                : new IOException("A call within this request was rejected. The request may have been sent.", cause);
    }

    /** Tells an enclosing call on this thread not to retry the caller's form of a reply that was retried already. */
    public static void handOver(Reply reply, Object response) {
        Scope scope = Scope.current();
        Object retried = scope.takeRetried();
        if (reply.equals(retried) || HttpRules.isMarked(reply)) {
            scope.noteRetried(response);
        } else if (retried != null) {
            scope.noteRetried(retried);
        }
    }

    private R attempt() throws IOException, InterruptedException {
        Balancer.Pick pick = pick();
        Attempt attempt = aim(pick);
        R reply;
        try {
            reply = transport.send(attempt);
        } catch (IOException | InterruptedException | RuntimeException | Error e) {
            ruling = failed(attempt, pick, e);
            throw e;
        }
        ruling = answered(attempt, pick, reply);
        return reply;
    }

    private CompletableFuture<R> attemptAsync(Transport.Async<R> async) {
        Balancer.Pick pick = pick();
        Attempt attempt = aim(pick);
        return Stages.relay(
                async.sendAsync(attempt),
                (reply, failure) ->
                        ruling = failure == null ? answered(attempt, pick, reply) : failed(attempt, pick, failure),
                failure -> failure);
    }

    private Balancer.@Nullable Pick pick() {
        if (balancer == null) {
            return null;
        }
        Balancer.Pick pick = balancer.pick(
                balancer.service().stickyHeader().map(transport::header).orElse(null), tried);
        tried.remove(pick.origin());
        tried.add(pick.origin());
        return pick;
    }

    private Attempt aim(Balancer.@Nullable Pick pick) {
        attempts++;
        ruling = null;
        Duration left = Collections.min(List.of(timeout, Dependency.timeLeft().orElse(timeout)));
        return new Attempt(
                transport.origin(),
                pick == null ? transport.origin() : pick.origin(),
                Collections.max(List.of(left, SHORTEST_TIMEOUT)),
                generatedKey,
                idempotent,
                balancer);
    }

    private @Nullable Ruling answered(Attempt attempt, Balancer.@Nullable Pick pick, R reply) {
        int status = reply.status();
        boolean marked = HttpRules.isMarked(reply);
        if (marked) {
            RetryMark.set(mark);
        }
        // The server is still working on an earlier attempt with this key.
        boolean inFlight = status == 409 && keyed && attempts > 1;
        if (!inFlight && !HttpRules.isTransient(status)) {
            end(pick, status < 500 ? Sign.HEALTHY : marked ? Sign.NONE : Sign.FAILING);
            return null;
        }
        // A quota, or a failure further down, would be the same at any endpoint.
        boolean endpointAtFault = !marked && !inFlight && status != 429;
        Alternative other = end(pick, endpointAtFault ? Sign.FAILING : Sign.NONE);
        Set<Note> notes = notes(attempt, false, endpointAtFault ? other : Alternative.NONE);
        if (marked) {
            notes.add(Note.RETRIED);
        }
        if (inFlight) {
            notes.add(Note.LOCAL);
        }
        Duration hint = RetryAfter.read(reply.header(HttpRules.RETRY_AFTER), clock.now());
        boolean overloaded = status == 429 || status == 503;
        return new Ruling(new Failure(overloaded ? Failure.Kind.OVERLOADED : Failure.Kind.MAYBE_APPLIED, hint), notes);
    }

    private Ruling failed(Attempt attempt, Balancer.@Nullable Pick pick, Throwable failure) {
        Fault fault = failure instanceof IOException ? transport.classify(failure) : Fault.ABANDONED;
        if (fault == Fault.ABANDONED || fault == Fault.PERMANENT) {
            end(pick, Sign.NONE);
            return new Ruling(Failure.permanent(), fault == Fault.ABANDONED ? Set.of(Note.ABANDONED) : Set.of());
        }
        boolean unconnected = !attempt.hopSent() && (fault == Fault.UNREACHABLE || fault == Fault.UNTRUSTED);
        boolean unapplied = unconnected || (!attempt.hopSent() && fault == Fault.REFUSED);
        Alternative other = end(pick, unconnected ? Sign.UNREACHABLE : Sign.FAILING);
        if (fault == Fault.UNTRUSTED && other == Alternative.NONE) {
            return new Ruling(Failure.permanent(), Set.of());
        }
        Set<Note> notes = notes(attempt, unapplied, other);
        if (unconnected && other != Alternative.NONE) {
            notes.add(Note.FREE);
        }
        if (fault == Fault.LOST_TWICE && !notes.contains(Note.FREE)) {
            notes.add(Note.SENT_TWICE);
        }
        return new Ruling(unapplied ? Failure.neverApplied() : Failure.maybeApplied(), notes);
    }

    /** Every failure passes here, so this is the one place that says whether a request may be repeated. */
    private Set<Note> notes(Attempt attempt, boolean unapplied, Alternative other) {
        Set<Note> notes = EnumSet.noneOf(Note.class);
        if (!transport.repeatable() || !(unapplied || attempt.mayArriveTwice())) {
            notes.add(Note.UNSAFE);
        }
        if (other != Alternative.NONE) {
            notes.add(Note.LOCAL);
        }
        if (other == Alternative.TRUSTED) {
            notes.add(Note.FREE);
        }
        return notes;
    }

    private Alternative end(Balancer.@Nullable Pick pick, Sign sign) {
        return pick == null ? Alternative.NONE : pick.end(sign, tried);
    }

    private static void throwIfInterrupted() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }

    private final class Step<T> implements Operation<T, Exception>, Judged {
        private final Operation<T, Exception> body;

        Step(Operation<T, Exception> body) {
            this.body = body;
        }

        @Override
        public T run() throws Exception {
            return body.run();
        }

        @Override
        public @Nullable Ruling ruling() {
            return ruling;
        }

        @Override
        public void pause(Clock on, Duration wait) throws InterruptedException {
            transport.pause(on, wait);
        }
    }
}
