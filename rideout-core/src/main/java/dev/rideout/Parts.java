package dev.rideout;

import static dev.rideout.spi.Scope.NO_LIMIT;

import dev.rideout.spi.Budget;
import dev.rideout.spi.Bulkhead;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** What all calls to one dependency share, with the policy's limits in the form that the success path reads. */
final class Parts {
    final Policy policy;
    final Gate gate;
    final Clock clock;
    final Rules rules;
    final Executor executor;
    final @Nullable Bulkhead bulkhead;
    final long deadlineNanos;
    /** The deadline if the user set it. The default only limits a call's own waits and retries, and cuts no work short. */
    final long limitNanos;

    private final @Nullable Budget budget;
    private final long attemptNanos;
    private final long slowNanos;

    Parts(Policy policy, Gate gate, Rules rules, Executor executor) {
        this.policy = policy;
        this.gate = gate;
        this.rules = rules;
        this.executor = executor;
        clock = gate.clock();
        bulkhead = policy.maxConcurrent().isEmpty()
                ? null
                : new Bulkhead(
                        gate.name(),
                        policy.maxConcurrent().getAsInt(),
                        policy.maxWaiting().orElse(Integer.MAX_VALUE),
                        clock);
        budget = policy.retryBudget().isEmpty()
                ? null
                : new Budget(policy.retryBudget().getAsDouble(), clock.nanoTime());
        deadlineNanos = policy.deadline().toNanos();
        limitNanos = policy.isSet("deadline") ? deadlineNanos : NO_LIMIT;
        attemptNanos = policy.attemptTimeout().map(Duration::toNanos).orElse(NO_LIMIT);
        slowNanos =
                Math.min(attemptNanos, policy.slowCall().map(Duration::toNanos).orElse(NO_LIMIT));
    }

    /** Why a call can't even get in line, if so. */
    @Nullable
    RejectedException refusal(long now, long deadline) {
        return deadline - now <= 0 ? new DeadlineExceededException(gate.name()) : gate.rejection();
    }

    /** When an attempt is to end, given its call's deadline or limit. */
    long attemptEnd(long began, long callEnd) {
        return began + Math.min(attemptNanos, callEnd - began);
    }

    void earnRetries(long now) {
        if (budget != null) {
            budget.earn(now);
        }
    }

    boolean payForRetry(long now) {
        return budget == null || budget.trySpend(now);
    }

    /** Ends the permit of an attempt that the server answered. */
    void answered(Permit permit, long began) {
        if (slowNanos != NO_LIMIT && clock.nanoTime() - began > slowNanos) {
            permit.failed(new TimeoutException());
        } else {
            gate.timeAnswer(began);
            permit.succeeded();
        }
    }
}
