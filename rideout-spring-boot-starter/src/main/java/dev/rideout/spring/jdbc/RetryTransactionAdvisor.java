package dev.rideout.spring.jdbc;

import dev.rideout.jdbc.TransactionAttempts;
import dev.rideout.spring.RetryTransaction;
import java.lang.reflect.Method;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/** The loop behind {@link RetryTransaction}. */
final class RetryTransactionAdvisor implements PointcutAdvisor, Ordered {
    /** Outside the transaction's advice, so that each attempt has a transaction of its own, commit included. */
    private static final int ORDER = HIGHEST_PRECEDENCE + 100;

    private static final boolean HIBERNATE =
            isPresent("org.springframework.orm.jpa.EntityManagerHolder") && isPresent("org.hibernate.Session");

    private final TransactionAttributeSource attributes = new AnnotationTransactionAttributeSource(false);
    private final Pointcut pointcut = new ComposablePointcut(
                    new AnnotationMatchingPointcut(RetryTransaction.class, true))
            .union(new AnnotationMatchingPointcut(null, RetryTransaction.class, true));
    private final MethodInterceptor advice = this::invoke;

    private static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, RetryTransactionAdvisor.class.getClassLoader());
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
        if (TransactionSynchronizationManager.isActualTransactionActive() || !startsTransaction(call)) {
            return call.proceed();
        }
        Runnable forgetEntities = HIBERNATE ? OpenEntityManagers.resetFor(call.getArguments()) : () -> {};
        if (forgetEntities == null) {
            return call.proceed();
        }
        try (TransactionAttempts attempts = TransactionAttempts.open()) {
            while (true) {
                try {
                    return ((ProxyMethodInvocation) call).invocableClone().proceed();
                } catch (Exception e) {
                    if (!attempts.awaitNext(e)) {
                        throw e;
                    }
                    forgetEntities.run();
                }
            }
        }
    }

    /** Refuses a method that asks for retries by name and can't have them, before it has any effect. */
    private boolean startsTransaction(MethodInvocation call) {
        Object target = call.getThis();
        Class<?> type = target == null ? null : AopUtils.getTargetClass(target);
        TransactionAttribute attribute = attributes.getTransactionAttribute(call.getMethod(), type);
        if (attribute != null
                && switch (attribute.getPropagationBehavior()) {
                    case TransactionDefinition.PROPAGATION_REQUIRED,
                            TransactionDefinition.PROPAGATION_REQUIRES_NEW,
                            TransactionDefinition.PROPAGATION_NESTED -> true;
                    default -> false;
                }) {
            return true;
        }
        Method method = AopUtils.getMostSpecificMethod(call.getMethod(), type);
        if (AnnotatedElementUtils.hasAnnotation(method, RetryTransaction.class)) {
            throw new IllegalStateException("@RetryTransaction on " + ClassUtils.getQualifiedMethodName(method)
                    + " has no transaction to run again, so the method was not called. Add @Transactional, with the"
                    + " propagation REQUIRED, REQUIRES_NEW or NESTED.");
        }
        return false;
    }
}
