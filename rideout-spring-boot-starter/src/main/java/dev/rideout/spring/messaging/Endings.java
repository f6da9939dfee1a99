package dev.rideout.spring.messaging;

import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

/**
 * Knows when a thread's innermost transaction is over but for its callbacks. A {@code @Transactional} method that one of
 * them calls joins it all the same, and nobody commits what that method writes.
 */
final class Endings implements BeanPostProcessor, TransactionExecutionListener {
    private record Step(TransactionExecution transaction, boolean ending) {}

    private static final ThreadLocal<Deque<Step>> STEPS = ThreadLocal.withInitial(ArrayDeque::new);

    static boolean isEnding() {
        Step last = steps().peekLast();
        return last != null && last.ending();
    }

    /** Another listener may throw before this one hears of an end, so completed transactions are dropped here too. */
    private static Deque<Step> steps() {
        Deque<Step> steps = STEPS.get();
        steps.removeIf(step -> step.transaction().isCompleted());
        return steps;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof ConfigurableTransactionManager manager && bean instanceof PlatformTransactionManager) {
            manager.addListener(this);
        }
        return bean;
    }

    @Override
    public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
        if (failure == null) {
            note(transaction, false);
        }
    }

    @Override
    public void beforeCommit(TransactionExecution transaction) {
        note(transaction, true);
    }

    @Override
    public void beforeRollback(TransactionExecution transaction) {
        note(transaction, true);
    }

    @Override
    public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
        steps().removeIf(step -> step.transaction().equals(transaction));
    }

    @Override
    public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
        afterCommit(transaction, failure);
    }

    /** A savepoint neither ends a transaction nor begins a fresh one. */
    private static void note(TransactionExecution transaction, boolean ending) {
        if (transaction.isNewTransaction()) {
            steps().add(new Step(transaction, ending));
        }
    }
}
