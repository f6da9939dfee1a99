package dev.rideout;

import dev.rideout.Event.GaveUp.Reason;
import dev.rideout.Verdict.Trait;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Judged.Note;
import dev.rideout.spi.Nesting;
import dev.rideout.spi.Permit;
import dev.rideout.spi.RetryMark;
import dev.rideout.spi.Scope;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A call that has met trouble. Every decision to retry or give up is made here, for blocking and async calls alike. */
final class Retries {
    private static final int ATTEMPTS_REMEMBERED = 20;

    private final Parts parts;
    private final boolean idempotent;
    private final Scope outer;
    private final long start;
    private final long deadline;
    private final List<AttemptHistory.Attempt> history = new ArrayList<>();
    private final @Nullable RetryMark mark = RetryMark.current();
    private int attempts;
    private Duration lastWait = Duration.ZERO;
    private @Nullable Throwable last;
    private @Nullable FailedResultException lastResult;
    private boolean mayFallBack = true;

    Retries(Parts parts, boolean idempotent, Scope outer, long start, long deadline) {
        this.parts = parts;
        this.idempotent = idempotent;
        this.outer = outer;
        this.start = start;
        this.deadline = deadline;
    }

    /** Takes an attempt that threw, and ends its permit. Returns the wait before the next, or null to give up. */
    @Nullable
    Duration threw(Throwable failure, Verdict verdict, Permit permit, Scope attempt, long began) {
        Object spent = attempt.takeRetried();
        boolean nested = attempt.madeNestedCall();
        boolean retried =
                Nesting.isMarked(failure) || Causes.chain(failure).stream().anyMatch(cause -> cause == spent);
        for (AttemptHistory inner : AttemptHistory.of(failure)) {
            // An instance that a client throws again still carries the history of an earlier call.
            boolean foreign = !inner.dependency().equals(parts.gate.name());
            long age = inner.since(parts.clock, began);
            boolean fresh = age > 0 || (age == 0 && (foreign || attempt.madeNestedCall()));
            nested |= fresh || foreign;
            retried |= fresh && inner.retried();
        }
        return decide(failure, nested ? verdict.ofNestedCall() : verdict, retried, permit, began);
    }

    /** Like {@link #threw}, for a result that a rule called a failure. */
    @Nullable
    Duration returned(@Nullable Object result, Verdict verdict, Permit permit, Scope attempt, long began) {
        boolean retried = attempt.takeRetried() == standIn(result);
        lastResult = new FailedResultException(result);
        return decide(lastResult, attempt.madeNestedCall() ? verdict.ofNestedCall() : verdict, retried, permit, began);
    }

    /** The next attempt could not start. The caller gets the last real failure, since that one may have been applied. */
    void stopped(RejectedException rejection) {
        Reason reason = rejection instanceof CircuitOpenException
                ? Reason.CIRCUIT_OPEN
                : rejection instanceof ShedException
                        ? Reason.SHED
                        : rejection instanceof DeadlineExceededException ? Reason.DEADLINE : Reason.INTERRUPTED;
        mayFallBack &= reason != Reason.INTERRUPTED;
        if (last != null) {
            giveUp(last, reason);
            return;
        }
        last = rejection;
        if (reason == Reason.DEADLINE) {
            parts.gate.gaveUp(0, elapsed(), reason, rejection);
        }
    }

    /** Lets go of the last result, once it is certain that the caller won't get it. */
    void discardResult() {
        if (lastResult != null) {
            parts.rules.discard(lastResult.result());
            lastResult = null;
        }
    }

    /** Ends a call that has given up: with the fallback's value, the last result, or the last failure. */
    @SuppressWarnings({"unchecked", "NullAway", "TypeParameterUnusedInFormals"
    }) // The result was a T, and the failure an X or unchecked.
    <T extends @Nullable Object, X extends Throwable> T conclude(
            @Nullable Function<? super Exception, ? extends T> fallback) throws X {
        if (fallback != null && mayFallBack && last instanceof Exception failure) {
            return fallback.apply(failure);
        }
        if (lastResult != null) {
            return (T) lastResult.result();
        }
        throw (X) Objects.requireNonNull(last);
    }

    private @Nullable Duration decide(Throwable failure, Verdict verdict, boolean retried, Permit permit, long began) {
        tellCircuit(failure, verdict, permit, began);
        remember(failure, verdict);
        if (verdict.notes().contains(Note.SENT_TWICE)) {
            parts.payForRetry(parts.clock.nanoTime());
        }
        boolean safe = verdict.trait() != Trait.UNKNOWN_OUTCOME
                && !verdict.notes().contains(Note.UNSAFE)
                && (idempotent || verdict.kind() == Failure.Kind.NEVER_APPLIED);
        mayFallBack = safe && verdict.kind() != Failure.Kind.PERMANENT;

        Duration backoff = parts.policy.retry().next(attempts, lastWait, parts.gate.random());
        Duration hint = verdict.failure().retryAfter();
        Duration wait = hint.compareTo(backoff) > 0 ? hint : backoff;
        Reason reason = reasonToStop(verdict, safe, retried, wait);
        if (reason == null) {
            lastWait = backoff;
            parts.gate.retrying(attempts, wait, failure);
            return wait;
        }
        // A permanent failure at the first attempt is the application's own business, and passes through untouched.
        if (reason != Reason.PERMANENT || attempts > 1) {
            giveUp(failure, reason);
        }
        return null;
    }

    private @Nullable Reason reasonToStop(Verdict verdict, boolean safe, boolean retried, Duration wait) {
        long now = parts.clock.nanoTime();
        CircuitState circuit = parts.gate.state();
        if (verdict.kind() == Failure.Kind.PERMANENT) {
            return Reason.PERMANENT;
        } else if (verdict.trait() == Trait.SPENT || (retried && verdict.trait() != Trait.RUN_AGAIN)) {
            return Reason.ALREADY_RETRIED;
        } else if (!safe) {
            return Reason.UNSAFE_TO_REPEAT;
        } else if (attempts >= parts.policy.maxAttempts()) {
            return Reason.ATTEMPTS_USED;
        } else if (circuit == CircuitState.OPEN) {
            return Reason.CIRCUIT_OPEN;
        } else if (wait.compareTo(Duration.ofNanos(deadline - now)) >= 0) {
            return Reason.DEADLINE;
        }
        // A retry that waits for the prober is paced by the ramp, so it needs no budget.
        return circuit == CircuitState.RECONNECTING || verdict.notes().contains(Note.FREE) || parts.payForRetry(now)
                ? null
                : Reason.BUDGET_EMPTY;
    }

    private void tellCircuit(Throwable failure, Verdict verdict, Permit permit, long began) {
        Trait trait = verdict.trait();
        if (trait == Trait.ABANDONED || verdict.notes().contains(Note.LOCAL)) {
            permit.release();
        } else if (verdict.kind() == Failure.Kind.PERMANENT || trait == Trait.DEADLOCK || trait == Trait.RUN_AGAIN) {
            parts.answered(permit, began);
        } else if (trait == Trait.UNREACHABLE) {
            permit.unreachable(failure);
        } else {
            permit.failed(failure);
        }
    }

    private void remember(Throwable failure, Verdict verdict) {
        last = failure;
        attempts++;
        if (history.size() == ATTEMPTS_REMEMBERED) {
            history.remove(0);
        }
        history.add(new AttemptHistory.Attempt(attempts, elapsed(), verdict.kind(), Causes.describe(failure)));
    }

    private void giveUp(Throwable failure, Reason reason) {
        AttemptHistory report = new AttemptHistory(parts.gate.name(), history, reason, parts.clock);
        report.attachTo(failure);
        if (report.retried()) {
            RetryMark.set(mark);
            outer.noteRetried(lastResult == null ? failure : standIn(lastResult.result()));
        }
        parts.gate.gaveUp(attempts, elapsed(), reason, failure);
    }

    private Duration elapsed() {
        return Duration.ofNanos(parts.clock.nanoTime() - start);
    }

    private static Object standIn(@Nullable Object result) {
        return result == null ? Void.class : result;
    }
}
