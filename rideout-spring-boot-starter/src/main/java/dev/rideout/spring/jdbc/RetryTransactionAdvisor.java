package dev.rideout.spring.jdbc;

import dev.rideout.jdbc.TransactionAttempts;
import dev.rideout.spring.RetryTransaction;
import dev.rideout.spring.rerun.CallSnapshot;
import dev.rideout.spring.rerun.SingletonBeans;
import dev.rideout.spring.rerun.TransactionStarts;
import dev.rideout.spring.setup.Methods;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The loop behind {@link RetryTransaction}. */
final class RetryTransactionAdvisor implements PointcutAdvisor, Ordered {
    /** Outside the transaction's advice, so that each attempt has a transaction of its own, commit included. */
    private static final int ORDER = HIGHEST_PRECEDENCE + 100;

    private final TransactionStarts starts = new TransactionStarts();
    private final SingletonBeans beans;
    private final Pointcut pointcut = new ComposablePointcut(
                    new AnnotationMatchingPointcut(RetryTransaction.class, true))
            .union(new AnnotationMatchingPointcut(null, RetryTransaction.class, true));
    private final MethodInterceptor advice = this::invoke;

    RetryTransactionAdvisor(SingletonBeans beans) {
        this.beans = beans;
    }

    @Override
    public Pointcut getPointcut() {
        return pointcut;
    }

    @Override
    public Advice getAdvice() {
        return advice;
    }

    @Override
    public int getOrder() {
        return ORDER;
    }

    private @Nullable Object invoke(MethodInvocation call) throws Throwable {
        if (TransactionSynchronizationManager.isActualTransactionActive() || !starts.includes(call)) {
            return call.proceed();
        }
        CallSnapshot before = new CallSnapshot(call.getArguments(), beans, true);
        try (TransactionAttempts attempts = TransactionAttempts.open()) {
            while (true) {
                try {
                    return ((ProxyMethodInvocation) call).invocableClone().proceed();
                } catch (Exception e) {
                    if (!attempts.awaitNext(e, () -> restore(before, call, e))) {
                        throw e;
                    }
                }
            }
        }
    }

    private static boolean restore(CallSnapshot before, MethodInvocation call, Exception failure) {
        String obstacle = before.restore();
        if (obstacle != null) {
            CallSnapshot.explain(failure, Methods.describe(call.getMethod()), obstacle);
        }
        return obstacle == null;
    }
}
