package dev.rideout.spring.messaging;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outbox;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.interceptor.NoRollbackRuleAttribute;
import org.springframework.transaction.interceptor.RuleBasedTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionInterceptor;

/**
 * Completes a job in its handler's {@code @Transactional} transaction. It is the innermost advice on the bean's proxy,
 * since only there is the transaction open and the method's result known.
 */
final class JobCompletion implements Handler {
    private static final Logger LOG = LoggerFactory.getLogger(JobCompletion.class);

    private enum Joined {
        /** There is no transaction that could complete the job, so the relay does that afterwards. */
        NOT,
        COMPLETED,
        PUT_OFF
    }

    private final HandlerMethod method;
    private final Outbox outbox;
    private final CurrentTransaction transaction;
    /** Whether the handler has asked that some exceptions commit, which must then leave the job to be tried again. */
    private final boolean commitsFailures;

    /** One for each handler, so that another handler that this one calls doesn't complete its job. */
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<Delivery> current = new ThreadLocal<>();

    private JobCompletion(
            HandlerMethod method, Outbox outbox, CurrentTransaction transaction, TransactionAttribute rules) {
        this.method = method;
        this.outbox = outbox;
        this.transaction = transaction;
        commitsFailures = rules instanceof RuleBasedTransactionAttribute ruled
                && ruled.getRollbackRules().stream().anyMatch(NoRollbackRuleAttribute.class::isInstance);
    }

    /** Returns the method itself if it has no transaction. */
    static Handler around(HandlerMethod method, Tables tables) {
        for (Object bean = method.bean();
                bean instanceof Advised proxy;
                bean = AopProxyUtils.getSingletonTarget(bean)) {
            TransactionAttribute rules = proxy.isFrozen() ? null : transactionOn(proxy, method);
            if (rules != null) {
                JobCompletion completion =
                        new JobCompletion(method, tables.outbox(), tables.outboxTransaction(), rules);
                proxy.addAdvisor(completion.advisor());
                return completion;
            }
        }
        if (new AnnotationTransactionAttributeSource(false).getTransactionAttribute(method.declared(), method.type())
                != null) {
            LOG.warn(
                    "The jobs of {} are completed only after its transaction, so their effects may repeat. Its bean has a"
                            + " scope, or no transaction proxy that takes more advice.",
                    method.declared());
        }
        return method;
    }

    private static @Nullable TransactionAttribute transactionOn(Advised proxy, HandlerMethod method) {
        for (Advisor advisor : proxy.getAdvisors()) {
            if (advisor.getAdvice() instanceof TransactionInterceptor interceptor) {
                TransactionAttributeSource source = interceptor.getTransactionAttributeSource();
                TransactionAttribute rules =
                        source == null ? null : source.getTransactionAttribute(method.declared(), method.type());
                if (rules != null) {
                    return rules;
                }
            }
        }
        return null;
    }

    private Advisor advisor() {
        StaticMethodMatcherPointcut onlyTheHandler = new StaticMethodMatcherPointcut() {
            @Override
            public boolean matches(Method called, Class<?> type) {
                return AopUtils.getMostSpecificMethod(called, method.type()).equals(method.declared());
            }
        };
        return new DefaultPointcutAdvisor(onlyTheHandler, (MethodInterceptor) this::intercept);
    }

    @Override
    public void handle(Delivery job) throws Exception {
        current.set(job);
        try {
            method.handle(job);
        } finally {
            current.remove();
        }
    }

    private @Nullable Object intercept(MethodInvocation call) throws Throwable {
        Delivery job = current.get();
        if (job == null) {
            return call.proceed();
        }
        // A call that the handler makes to itself is no run of the job, but another attempt at its transaction is.
        current.remove();
        try {
            return run(call, job);
        } finally {
            current.set(job);
        }
    }

    private @Nullable Object run(MethodInvocation call, Delivery job) throws Throwable {
        Joined joined = completeIfItCannotWait(job);
        Object result;
        try {
            result = call.proceed();
        } catch (Exception e) {
            // Spring commits after a checked exception, and the next attempt would then repeat the effect.
            if (joined != Joined.NOT && !commitsFailures) {
                TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
            }
            throw e;
        }
        if (joined == Joined.PUT_OFF) {
            transaction.join((connection, flush) -> complete(connection, job));
        }
        return result;
    }

    /**
     * Completing last leaves the job's row unlocked, so that a frozen process can be replaced. But a transaction that
     * reads from one snapshot can't delete a row that a renewal has changed since, so that one must complete first.
     */
    private Joined completeIfItCannotWait(Delivery job) {
        try {
            return transaction.join((connection, flush) -> {
                if (connection.getTransactionIsolation() <= Connection.TRANSACTION_READ_COMMITTED) {
                    return Joined.PUT_OFF;
                }
                return commitsFailures ? Joined.NOT : complete(connection, job);
            });
        } catch (IllegalTransactionStateException e) {
            return Joined.NOT;
        }
    }

    private Joined complete(Connection connection, Delivery job) throws SQLException {
        outbox.complete(connection, job);
        return Joined.COMPLETED;
    }
}
