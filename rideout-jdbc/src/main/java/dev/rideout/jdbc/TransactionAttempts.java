package dev.rideout.jdbc;

import dev.rideout.Clock;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.pool.Reruns;
import dev.rideout.jdbc.session.CommitWatch;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The rules of {@link Database#transaction}, for a framework that begins and ends transactions itself. While it is open, it
 * sees what its thread commits on any Rideout connection, and there {@code commit()} fails if an error that was caught has
 * undone the transaction. It belongs to the thread that opened it.
 *
 * <pre>{@code
 * try (TransactionAttempts attempts = TransactionAttempts.open()) {
 *     while (true) {
 *         try {
 *             return framework.inTransaction(work);
 *         } catch (RuntimeException e) {
 *             if (!attempts.awaitNext(e)) throw e;
 *         }
 *     }
 * }
 * }</pre>
 */
public final class TransactionAttempts implements AutoCloseable {
    private final CommitWatch watch = CommitWatch.open();
    private final long start = Clock.system().nanoTime();
    private @Nullable Reruns reruns;

    private TransactionAttempts() {}

    /** Starts watching this thread. Call it before the first attempt. */
    public static TransactionAttempts open() {
        return new TransactionAttempts();
    }

    /** Rules out another attempt of whatever this thread is running, after a commit that Rideout can't see. */
    public static void noteCommit() {
        CommitWatch.noteCommit();
    }

    /**
     * Decides on another attempt, and waits for it as the database's policy says. Call it after the rollback.
     *
     * @return false if the failure is no conflict, if anything may have been committed, if no transaction ran on a Rideout
     *     connection, or if the policy allows no more
     */
    public boolean awaitNext(Exception failure) {
        return awaitNext(failure, () -> true);
    }

    /**
     * As {@link #awaitNext(Exception)}, for work that changes objects as well as rows.
     *
     * @param prepare runs before the wait, and only if another attempt is allowed. It undoes what the last one left in
     *     memory, or returns false to rule the next one out
     */
    public boolean awaitNext(Exception failure, BooleanSupplier prepare) {
        Endpoint endpoint = watch.endpoint();
        if (endpoint == null || watch.committed()) {
            return false;
        }
        reruns = reruns == null ? new Reruns(endpoint, start) : reruns;
        return reruns.awaitNext(failure, prepare);
    }

    @Override
    public void close() {
        watch.close();
    }
}
