package dev.rideout;

import dev.rideout.spi.Bulkhead;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Judged;
import dev.rideout.spi.Permit;
import dev.rideout.spi.Scope;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The retry loop as a chain of steps. It waits for one future at a time, and cancelling the call cancels that future,
 * so a single path cleans up. The user's code never runs on a timer's thread, or on one that is waking waiters.
 */
final class AsyncCall<T extends @Nullable Object> {
    private final Parts parts;
    private final Clock clock;
    private final Operation<? extends CompletionStage<? extends T>, ?> operation;
    private final @Nullable Function<? super Exception, ? extends T> fallback;
    private final long deadline;
    private final long limit;
    private final Retries retries;
    private final CompletableFuture<T> outcome = new CompletableFuture<>();
    private volatile @Nullable CompletableFuture<?> pending;
    private boolean onCallersThread = true;
    private boolean earned;
    private @Nullable Bulkhead entered;

    AsyncCall(
            Parts parts,
            Operation<? extends CompletionStage<? extends T>, ?> operation,
            boolean idempotent,
            @Nullable Function<? super Exception, ? extends T> fallback) {
        this.parts = parts;
        this.operation = operation;
        this.fallback = fallback;
        clock = parts.clock;
        long start = clock.nanoTime();
        Scope outer = Scope.current();
        outer.noteNestedCall();
        limit = start + outer.cap(clock, start, parts.limitNanos);
        deadline = start + Math.min(parts.deadlineNanos, limit - start);
        retries = new Retries(parts, idempotent, outer, start, deadline);
    }

    CompletableFuture<T> start() {
        var unused = outcome.whenComplete((result, failure) -> cancel(pending));
        RejectedException refusal = parts.refusal(clock.nanoTime(), deadline);
        Bulkhead bulkhead = parts.bulkhead;
        if (refusal != null) {
            stop(refusal);
        } else if (bulkhead == null) {
            admit();
        } else {
            after(bulkhead.admit(Deadline.at(clock, deadline)), (place, failure) -> {
                if (failure == null) {
                    entered = place;
                    admit();
                    return;
                }
                if (failure instanceof ShedException) {
                    parts.gate.shed();
                }
                stop(failure);
            });
        }
        return outcome;
    }

    private void admit() {
        after(parts.gate.admit(Deadline.at(clock, deadline)), (permit, failure) -> {
            if (failure != null) {
                stop(failure);
            } else if (onCallersThread) {
                attempt(permit);
            } else {
                attemptOnExecutor(permit);
            }
        });
    }

    /** An executor may refuse the task, block, or never get to it. None of those may leave the call hanging. */
    private void attemptOnExecutor(Permit permit) {
        CompletableFuture<Boolean> turn = new CompletableFuture<>();
        Clock.Task timer = clock.schedule(
                Deadline.at(clock, deadline).remaining(),
                () -> turn.completeExceptionally(new DeadlineExceededException(parts.gate.name())));
        after(turn, (ready, failure) -> {
            timer.cancel();
            if (failure == null) {
                attempt(permit);
            } else {
                permit.release();
                stop(failure);
            }
        });
        clock.execute(() -> {
            try {
                parts.executor.execute(() -> turn.complete(true));
            } catch (RuntimeException e) {
                turn.completeExceptionally(new ShedException(parts.gate.name()));
            }
        });
    }

    private void attempt(Permit permit) {
        long began = clock.nanoTime();
        if (outcome.isDone() || deadline - began <= 0) {
            permit.release();
            stop(new DeadlineExceededException(parts.gate.name()));
            return;
        }
        if (!earned) {
            earned = true;
            parts.earnRetries(began);
        }
        retries.discardResult();
        Scope scope =
                Scope.current().enterAsync(clock, parts.attemptEnd(began, deadline), parts.attemptEnd(began, limit));
        CompletionStage<? extends T> stage = begin(scope);

        CompletableFuture<T> reply = new CompletableFuture<>();
        var unused = stage.whenComplete((result, failure) -> {
            if (failure != null) {
                reply.completeExceptionally(Causes.unwrap(failure));
            } else if (!reply.complete(result)) {
                parts.rules.discard(result);
            }
        });
        Optional<Deadline> end = reply.isDone() || operation instanceof Judged ? Optional.empty() : scope.limit();
        Clock.Task timer = end.isEmpty() ? () -> {} : timeOut(reply, end.get());
        after(reply, (result, failure) -> {
            timer.cancel();
            if (failure != null && stage instanceof Future<?> running) {
                cancel(running);
            }
            ended(result, failure, permit, scope, began);
        });
    }

    private CompletionStage<? extends T> begin(Scope scope) {
        try {
            return Objects.requireNonNull(operation.run(), "The operation returned null in place of a stage");
        } catch (Throwable e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            return CompletableFuture.failedFuture(e);
        } finally {
            scope.exit();
        }
    }

    private Clock.Task timeOut(CompletableFuture<T> reply, Deadline end) {
        return clock.schedule(
                end.remaining(),
                () -> clock.execute(() -> reply.completeExceptionally(new AttemptTimeout(parts.gate.name()))));
    }

    private void ended(T result, @Nullable Throwable failure, Permit permit, Scope scope, long began) {
        if (failure != null && outcome.isDone()) {
            permit.release();
            conclude();
            return;
        }
        Verdict verdict = Verdict.givenBy(operation);
        if (verdict == null) {
            verdict = failure == null
                    ? parts.rules.judgeResult(result)
                    : failure instanceof AttemptTimeout ? Verdict.MAYBE_APPLIED : parts.rules.judge(failure);
        }
        if (verdict == null) {
            parts.answered(permit, began);
            leave();
            deliver(result);
            return;
        }
        Duration wait = failure == null
                ? retries.returned(result, verdict, permit, scope, began)
                : retries.threw(failure, verdict, permit, scope, began);
        if (wait == null) {
            conclude();
        } else {
            pause(wait);
        }
    }

    private void pause(Duration wait) {
        onCallersThread = false;
        CompletableFuture<Boolean> over = new CompletableFuture<>();
        Clock.Task timer = clock.schedule(wait, () -> over.complete(true));
        after(over, (waited, failure) -> {
            timer.cancel();
            if (failure == null) {
                admit();
            } else {
                stop(failure);
            }
        });
    }

    /** No attempt can start: the reason is a rejection, or else the call was cancelled. */
    private void stop(Throwable reason) {
        if (reason instanceof RejectedException rejection && !outcome.isDone()) {
            retries.stopped(rejection);
        }
        leave();
        if (onCallersThread) {
            conclude();
        } else {
            clock.execute(this::conclude);
        }
    }

    private void conclude() {
        leave();
        if (outcome.isDone()) {
            retries.discardResult();
            return;
        }
        try {
            deliver(retries.<T, Throwable>conclude(fallback));
        } catch (Throwable e) {
            outcome.completeExceptionally(e);
        }
    }

    private void deliver(T result) {
        if (!outcome.complete(result)) {
            parts.rules.discard(result);
        }
    }

    private void leave() {
        Bulkhead place = entered;
        entered = null;
        if (place != null) {
            place.leave();
        }
    }

    private <V extends @Nullable Object> void after(
            CompletableFuture<V> step, BiConsumer<V, @Nullable Throwable> next) {
        pending = step;
        if (outcome.isDone()) {
            cancel(step);
        }
        onCallersThread &= step.isDone();
        var unused = step.whenComplete((value, failure) -> {
            try {
                next.accept(value, failure);
            } catch (RuntimeException | Error e) {
                leave();
                outcome.completeExceptionally(e);
            }
        });
    }

    private static void cancel(@Nullable Future<?> future) {
        try {
            if (future != null) {
                future.cancel(true);
            }
        } catch (UnsupportedOperationException expected) {
            // A minimal stage is a Future that can't be cancelled. Its late result will be discarded.
        }
    }

    /** Our own timeout proves nothing about the attempt, whatever a user's rule says of timeouts. */
    private static final class AttemptTimeout extends TimeoutException {
        AttemptTimeout(String dependency) {
            super(dependency
                    + " did not answer within attempt-timeout or the deadline. The call may have been applied.");
        }
    }
}
