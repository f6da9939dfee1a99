package dev.rideout;

import dev.rideout.spi.Bulkhead;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Judged;
import dev.rideout.spi.Permit;
import dev.rideout.spi.Scope;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The retry loop on the caller's thread. Its state is in locals until something fails, so success allocates nothing. */
final class BlockingCall {
    private BlockingCall() {}

    static <T extends @Nullable Object, X extends Exception> T run(
            Parts parts,
            Operation<? extends T, X> operation,
            boolean idempotent,
            @Nullable Function<? super Exception, ? extends T> fallback)
            throws X {
        Clock clock = parts.clock;
        long start = clock.nanoTime();
        Scope outer = Scope.current();
        outer.noteNestedCall();
        long limit = start + outer.cap(clock, start, parts.limitNanos);
        long deadline = start + Math.min(parts.deadlineNanos, limit - start);

        RejectedException rejection = parts.refusal(start, deadline);
        if (rejection instanceof CircuitOpenException && fallback == null) {
            throw rejection;
        }
        Retries retries = null;
        Bulkhead entered = null;
        try {
            long began = start;
            Bulkhead bulkhead = parts.bulkhead;
            if (rejection == null && bulkhead != null) {
                if (!bulkhead.tryEnter()) {
                    waitForPlace(parts, bulkhead, deadline);
                    began = clock.nanoTime();
                }
                entered = bulkhead;
            }
            while (rejection == null) {
                Permit permit = parts.gate.pass(began);
                if (permit == null) {
                    permit = parts.gate.enter(Deadline.at(clock, deadline));
                    began = clock.nanoTime();
                }
                if (retries == null) {
                    parts.earnRetries(began);
                } else {
                    retries.discardResult();
                }

                T result = null;
                Throwable failure = null;
                Scope attempt = outer.enter(clock, parts.attemptEnd(began, deadline), parts.attemptEnd(began, limit));
                try {
                    result = operation.run();
                } catch (Throwable e) {
                    failure = e;
                } finally {
                    attempt.exit();
                }

                Verdict verdict = Verdict.givenBy(operation);
                if (verdict == null) {
                    verdict = failure == null ? parts.rules.judgeResult(result) : parts.rules.judge(failure);
                }
                if (verdict == null) {
                    attempt.takeRetried();
                    parts.answered(permit, began);
                    return succeeded(result);
                }
                if (retries == null) {
                    retries = new Retries(parts, idempotent, outer, start, deadline);
                }
                Duration wait = failure == null
                        ? retries.returned(result, verdict, permit, attempt, began)
                        : retries.threw(failure, verdict, permit, attempt, began);
                if (wait == null) {
                    break;
                }
                if (operation instanceof Judged judged) {
                    judged.pause(clock, wait);
                } else {
                    clock.sleep(wait);
                }
                began = clock.nanoTime();
                rejection = parts.refusal(began, deadline);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            rejection = new WaitInterruptedException(parts.gate.name());
        } catch (RejectedException e) {
            rejection = e;
        } finally {
            if (entered != null) {
                entered.leave();
            }
        }

        if (retries == null) {
            retries = new Retries(parts, idempotent, outer, start, deadline);
        }
        if (rejection != null) {
            retries.stopped(rejection);
        }
        return retries.<T, X>conclude(fallback);
    }

    @SuppressWarnings("NullAway") // It is null only if the operation returned null, which T then allows.
    private static <T extends @Nullable Object> T succeeded(@Nullable T result) {
        return result;
    }

    private static void waitForPlace(Parts parts, Bulkhead bulkhead, long deadline) throws InterruptedException {
        try {
            bulkhead.enter(Deadline.at(parts.clock, deadline));
        } catch (ShedException e) {
            parts.gate.shed();
            throw e;
        }
    }
}
