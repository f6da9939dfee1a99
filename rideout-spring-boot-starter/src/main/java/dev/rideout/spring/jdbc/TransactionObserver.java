package dev.rideout.spring.jdbc;

import dev.rideout.jdbc.TransactionAttempts;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.TransientDataAccessResourceException;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.support.DefaultTransactionStatus;

/**
 * Follows a transaction manager's transactions. It is also the only place where a manager lets anyone replace an error that
 * it doesn't translate, which is done by throwing.
 */
final class TransactionObserver implements TransactionExecutionListener {
    /** Spring publishes that a transaction is read-only only after it has taken its connection. */
    private static final ThreadLocal<TransactionExecution> BEGINNING = new ThreadLocal<>();

    static boolean isBeginning() {
        return BEGINNING.get() != null;
    }

    static boolean isBeginningReadOnly() {
        TransactionExecution transaction = BEGINNING.get();
        return transaction != null && transaction.isReadOnly();
    }

    @Override
    public void beforeBegin(TransactionExecution transaction) {
        BEGINNING.set(transaction);
    }

    @Override
    public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
        BEGINNING.remove();
        if (failure != null && Translation.of(failure) instanceof TransientDataAccessResourceException unavailable) {
            throw unavailable;
        }
    }

    @Override
    public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
        if (failure == null && !transaction.isNested() && !isInnerRead(transaction)) {
            // The driver sees neither a commit on another resource, nor the callbacks that follow one.
            TransactionAttempts.noteCommit();
        }
        DataAccessException translated = failure instanceof TransactionSystemException ? Translation.of(failure) : null;
        if (translated != null) {
            throw translated;
        }
    }

    private static boolean isInnerRead(TransactionExecution transaction) {
        return transaction.isReadOnly()
                && transaction instanceof DefaultTransactionStatus status
                && status.getSuspendedResources() != null;
    }
}
