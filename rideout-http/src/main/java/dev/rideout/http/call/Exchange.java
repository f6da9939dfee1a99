package dev.rideout.http.call;

import dev.rideout.CircuitOpenException;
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
import dev.rideout.spi.Causes;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Judged;
import dev.rideout.spi.Judged.Note;
import dev.rideout.spi.Judged.Ruling;
import dev.rideout.spi.RetryAfter;
import dev.rideout.spi.RetryMark;
import dev.rideout.spi.Scope;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request through the core's retry loop: it aims each attempt, and rules on how it ended. */
public final class Exchange<R extends Reply> {
    private final Transport<R> transport;
    private final Clock clock;
    private final Upstream upstream;
    private final Timeouts timeouts;
    private final Idempotency idempotency;
    private final Optional<Deadline> enclosing;
    private final @Nullable RetryMark mark = RetryMark.current();
    private final List<Origin> tried = new ArrayList<>();
    private volatile @Nullable Ruling ruling;
    private @Nullable UnconfirmedWrite unconfirmed;
    private boolean bypassing;
    private int attempts;
    private long began;
    private long responsesBefore;

    public Exchange(Upstreams upstreams, Transport<R> transport) {
        this.transport = transport;
        upstream = upstreams.at(transport.origin());
        clock = upstreams.clock();
        timeouts = upstreams.timeouts();
        idempotency = Idempotency.of(transport, upstream.honoursKeys());
        enclosing = Scope.current().limit();
        bypassing = !upstream.takesAnyRoute() && upstream.tryBypass(transport.route());
    }

    /** Makes the call on this thread. */
    public R send() throws IOException, InterruptedException {
        R reply;
        try {
            reply = dependency().callIdempotent(new Step<>(this::attempt));
        } catch (RejectedException | NotSentException e) {
            throwIfInterrupted();
            if (turnToBypass(e)) {
                return send();
            }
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
        return unlessMisleading(reply);
    }

    /** Makes the call without blocking. Cancelling the future ends it. */
    public static <R extends Reply> CompletableFuture<R> sendAsync(Upstreams upstreams, Transport.Async<R> transport) {
        CompletableFuture<R> outcome = new CompletableFuture<>();
        new Exchange<>(upstreams, transport).start(transport, outcome);
        return outcome;
    }

    private void start(Transport.Async<R> async, CompletableFuture<R> outcome) {
        CompletableFuture<R> call =
                dependency().callIdempotentAsync(new Step<CompletableFuture<R>>(() -> attemptAsync(async)));
        Stages.cancelWith(outcome, call);
        var unused = call.whenComplete((reply, failure) -> {
            Throwable cause = failure == null ? null : Causes.unwrap(failure);
            try {
                if (cause == null) {
                    Stages.deliver(outcome, unlessMisleading(reply));
                } else if (turnToBypass(cause)) {
                    start(async, outcome);
                } else {
                    boolean rejected = cause instanceof RejectedException || cause instanceof NotSentException;
                    outcome.completeExceptionally(rejected ? rejection(cause) : cause);
                }
            } catch (IOException | RuntimeException e) {
                outcome.completeExceptionally(e);
            }
        });
    }

    private Dependency dependency() {
        return bypassing ? upstream.bypass() : upstream.dependency();
    }

    /** The circuit may have opened since the call was sent to it, or another call may have taken its trial. */
    private boolean turnToBypass(Throwable failure) {
        if (bypassing || attempts > 0 || !(failure instanceof CircuitOpenException)) {
            return false;
        }
        bypassing = upstream.tryBypass(transport.route());
        return bypassing;
    }

    private R unlessMisleading(R reply) throws IOException {
        // With a key, a 409 says truly that an earlier attempt is still under way.
        if (unconfirmed == null || !unconfirmed.mayExplain(reply.status()) || isInFlight(reply.status())) {
            return reply;
        }
        reply.discard();
        RetryMark.set(mark);
        throw unconfirmed.inPlaceOf(reply.status());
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
                        ruling = failure == null ? answered(attempt, pick, reply) : failed(attempt, pick, failure));
    }

    private Balancer.@Nullable Pick pick() {
        Balancer balancer = upstream.balancer();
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
        began = clock.nanoTime();
        responsesBefore = upstream.routes().responses();
        if (!bypassing) {
            upstream.noteAdmitted();
        }
        return new Attempt(
                transport.origin(),
                pick == null ? transport.origin() : pick.origin(),
                attempts == 1
                        ? timeouts.forFirstAttempt(transport, enclosing)
                        : timeouts.forRetry(transport, enclosing, idempotency.read() || idempotency.keyed()),
                upstream.lastTrial(),
                idempotency,
                upstream.balancer());
    }

    private @Nullable Ruling answered(Attempt attempt, Balancer.@Nullable Pick pick, R reply) {
        int status = reply.status();
        boolean marked = HttpRules.isMarked(reply);
        if (marked) {
            RetryMark.set(mark);
        }
        boolean inFlight = isInFlight(status);
        if (!inFlight && !HttpRules.isTransient(status)) {
            end(pick, status < 500 ? Sign.HEALTHY : marked ? Sign.NONE : Sign.FAILING);
            noteAnswer(isSlow());
            return null;
        }
        if (!HttpRules.isTurnedAway(status) || attempt.madeSeveralHops()) {
            noteUnconfirmed(UnconfirmedWrite.answered(status));
        }
        // A quota, or a failure further down, would be the same at any endpoint.
        boolean endpointAtFault = !marked && !inFlight && status != 429;
        Alternative other = end(pick, endpointAtFault ? Sign.FAILING : Sign.NONE);
        Set<Note> notes = notes(
                status == 504 ? attempt.mayArriveLate() : attempt.mayArriveTwice(),
                endpointAtFault ? other : Alternative.NONE);
        if (marked) {
            notes.add(Note.RETRIED);
        }
        if (inFlight) {
            notes.add(Note.LOCAL);
        }
        if (!notes.contains(Note.LOCAL)) {
            noteAnswer(true);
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
        if (!unapplied) {
            noteUnconfirmed(UnconfirmedWrite.lost(failure));
        }
        Set<Note> notes = notes(
                unapplied || (fault == Fault.TIMED_OUT ? attempt.mayArriveLate() : attempt.mayArriveTwice()), other);
        if (!notes.contains(Note.LOCAL)) {
            upstream.routes().lost(transport.route(), upstream.passage(bypassing), responsesBefore);
        }
        if (unconnected && other != Alternative.NONE) {
            notes.add(Note.FREE);
        }
        if (fault == Fault.LOST_TWICE && !notes.contains(Note.FREE)) {
            notes.add(Note.SENT_TWICE);
        }
        return new Ruling(unapplied ? Failure.neverApplied() : Failure.maybeApplied(), notes);
    }

    /** Whether the server is still working on an earlier attempt with this key. */
    private boolean isInFlight(int status) {
        return status == 409 && idempotency.keyed() && attempts > 1;
    }

    /** Whether the circuit will count this attempt as a failure, whatever its response. */
    private boolean isSlow() {
        Optional<Duration> slow = upstream.dependency().policy().slowCall();
        return slow.isPresent() && clock.nanoTime() - began > slow.get().toNanos();
    }

    private void noteAnswer(boolean bad) {
        if (bad) {
            upstream.routes().answeredBadly(transport.route(), upstream.passage(bypassing));
        } else {
            upstream.routes().succeeded(transport::route, upstream.passage(bypassing));
        }
    }

    /** A lost reply is kept over a status, since it casts doubt on more of what may follow. */
    private void noteUnconfirmed(UnconfirmedWrite write) {
        if (!idempotency.read() && (unconfirmed == null || unconfirmed.cause() == null)) {
            unconfirmed = write;
        }
    }

    private Set<Note> notes(boolean safeToRepeat, Alternative other) {
        Set<Note> notes = EnumSet.noneOf(Note.class);
        if (!transport.repeatable() || !safeToRepeat) {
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
