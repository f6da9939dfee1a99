package dev.rideout.spring.remote;

import dev.rideout.spi.Causes;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

/** Sees how the transactions end that one attempt runs on its own thread, on any database. */
final class AttemptTransactions implements AutoCloseable {
    private static final ThreadLocal<AttemptTransactions> CURRENT = new ThreadLocal<>();

    /** Every transaction manager tells this listener. */
    static final TransactionExecutionListener LISTENER = new TransactionExecutionListener() {
        @Override
        public void beforeCommit(TransactionExecution transaction) {
            for (var each = watching(transaction); each != null; each = each.outer) {
                each.commitsBegun++;
            }
        }

        @Override
        public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
            for (var each = failure == null ? watching(transaction) : null; each != null; each = each.outer) {
                each.commitsDone++;
            }
        }

        @Override
        public void beforeRollback(TransactionExecution transaction) {
            for (var each = CURRENT.get(); each != null; each = each.outer) {
                each.rolledBack = true;
            }
        }
    };

    private final @Nullable AttemptTransactions outer = CURRENT.get();
    private int commitsBegun;
    private int commitsDone;
    private boolean rolledBack;

    private AttemptTransactions() {}

    static AttemptTransactions watch() {
        AttemptTransactions watch = new AttemptTransactions();
        CURRENT.set(watch);
        return watch;
    }

    /** Neither a read nor the release of a savepoint makes anything last. */
    private static @Nullable AttemptTransactions watching(TransactionExecution commit) {
        return commit.isReadOnly() || commit.isNested() ? null : CURRENT.get();
    }

    boolean mayHaveRolledBack() {
        return rolledBack || commitsBegun > commitsDone;
    }

    /** A commit that failed leaves doubt, unless the attempt's failure has the SQLState class for a rollback. */
    boolean mayHaveCommitted(@Nullable Throwable failure) {
        boolean refused = failure != null
                && Causes.chain(failure).stream()
                        .flatMap(cause -> Causes.sqlState(cause).stream())
                        .anyMatch(state -> state.startsWith("40"));
        return commitsDone > 0 || commitsBegun > (refused ? 1 : 0);
    }

    @Override
    public void close() {
        if (outer == null) {
            CURRENT.remove();
        } else {
            CURRENT.set(outer);
        }
    }
}
