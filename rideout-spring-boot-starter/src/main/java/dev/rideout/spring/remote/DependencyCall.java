package dev.rideout.spring.remote;

import dev.rideout.Dependency;
import dev.rideout.Operation;
import dev.rideout.spi.Causes;
import dev.rideout.spring.rerun.CallSnapshot;
import dev.rideout.spring.rerun.SingletonBeans;
import dev.rideout.spring.setup.Methods;
import java.lang.reflect.UndeclaredThrowableException;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeoutException;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** One call of an annotated method. Its dependency decides on each further attempt, and the arguments may rule it out. */
final class DependencyCall {
    private final MethodInvocation invocation;
    private final boolean startsTransaction;
    private final CallSnapshot before;

    // Attempts follow one another, and the dependency orders their threads.
    private @Nullable AttemptTransactions lastTransactions;
    private @Nullable Throwable lastFailure;
    private @Nullable CompletionStage<?> lastStage;
    private boolean mayHaveCommitted;

    DependencyCall(MethodInvocation invocation, boolean startsTransaction, SingletonBeans beans) {
        this.invocation = invocation;
        this.startsTransaction = startsTransaction;
        before = new CallSnapshot(invocation.getArguments(), beans, startsTransaction);
    }

    @SuppressWarnings("NullAway") // An operation's result may be null, as a void method's is.
    @Nullable
    Object run(Dependency dependency, boolean idempotent) throws Throwable {
        Operation<@Nullable Object, Exception> operation = () -> {
            String obstacle = prepare(startsTransaction);
            if (obstacle != null) {
                throw new AttemptRuledOut(obstacle);
            }
            return attempt();
        };
        try {
            return idempotent
                    ? dependency.<@Nullable Object, Exception>callIdempotent(operation)
                    : dependency.<@Nullable Object, Exception>call(operation);
        } catch (AttemptRuledOut e) {
            throw explained(lastFailure, e.obstacle);
        }
    }

    CompletableFuture<Object> start(Dependency dependency, boolean idempotent) {
        CompletableFuture<Throwable> stop = new CompletableFuture<>();
        Operation<CompletionStage<Object>, Exception> operation = () -> {
            // The caller's thread has gone on, and may be using the arguments, so they are never put back.
            String obstacle = prepare(false);
            if (obstacle == null) {
                return stage();
            }
            if (lastStage == null) {
                stop.complete(explained(lastFailure, obstacle));
            } else {
                var unused = lastStage.whenComplete(
                        (result, failure) -> stop.complete(explained(ofStage(failure), obstacle)));
            }
            // Ending the call cancels this, which the circuit counts neither way.
            return new CompletableFuture<>();
        };
        CompletableFuture<Object> outcome =
                idempotent ? dependency.callIdempotentAsync(operation) : dependency.callAsync(operation);
        var unused = stop.thenAccept(outcome::completeExceptionally);
        return outcome;
    }

    /** Gets the arguments ready for an attempt, or returns why there can be none. */
    private @Nullable String prepare(boolean mayRestore) {
        if (lastTransactions == null) {
            return null;
        }
        mayHaveCommitted |= lastTransactions.mayHaveCommitted(lastFailure);
        if (!lastTransactions.mayHaveRolledBack()) {
            // An id that was committed must stay, or the next attempt would insert the row again.
            String obstacle = before.checkUnconsumed();
            return obstacle == null && mayHaveRolledBackUnseen() ? before.checkEntitiesUnchanged() : obstacle;
        }
        return mayRestore && !mayHaveCommitted ? before.restore() : before.checkUnchanged();
    }

    /** A stage's work runs on other threads, and a database's error may come from a transaction that isn't Spring's. */
    private boolean mayHaveRolledBackUnseen() {
        return lastStage != null
                || (lastFailure != null && Causes.chain(lastFailure).stream().anyMatch(SQLException.class::isInstance));
    }

    @SuppressWarnings("unchecked") // The stage's value goes to the caller unread.
    private CompletionStage<Object> stage() throws Exception {
        lastStage = null;
        CompletionStage<Object> stage = (CompletionStage<Object>) attempt();
        lastStage = Objects.requireNonNull(stage, () -> Methods.describe(invocation.getMethod()) + " returned null");
        return stage;
    }

    private @Nullable Object attempt() throws Exception {
        lastFailure = null;
        try (AttemptTransactions transactions = AttemptTransactions.watch()) {
            lastTransactions = transactions;
            // An invocation remembers how far along the chain it is, so a second attempt would skip the inner advice.
            return ((ProxyMethodInvocation) invocation).invocableClone().proceed();
        } catch (Exception | Error e) {
            lastFailure = e;
            throw e;
        } catch (Throwable e) {
            lastFailure = e;
            throw new UndeclaredThrowableException(e);
        }
    }

    /** The dependency cancels a stage that takes too long, and never repeats one that anyone else has cancelled. */
    private static @Nullable Throwable ofStage(@Nullable Throwable failure) {
        Throwable cause = failure == null ? null : Causes.unwrap(failure);
        return cause instanceof CancellationException
                ? new TimeoutException("The attempt took too long. It may have been applied.")
                : cause;
    }

    private Throwable explained(@Nullable Throwable failure, String obstacle) {
        // The dependency has already released a result that it wanted to retry.
        Throwable thrown =
                failure != null ? failure : new IllegalStateException("A rule took the result for a failure.");
        CallSnapshot.explain(thrown, Methods.describe(invocation.getMethod()), obstacle);
        return thrown;
    }

    /** As a cancellation it ends the retries, and the circuit counts it neither as a success nor as a failure. */
    private static final class AttemptRuledOut extends CancellationException {
        private final String obstacle;

        AttemptRuledOut(String obstacle) {
            super("The method was not run again, since " + obstacle + ".");
            this.obstacle = obstacle;
        }
    }
}
