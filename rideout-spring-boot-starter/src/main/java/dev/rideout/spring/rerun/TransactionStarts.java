package dev.rideout.spring.rerun;

import java.lang.reflect.Method;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;

/** Tells which methods start a transaction when they are called outside any. */
public final class TransactionStarts {
    private final TransactionAttributeSource attributes = new AnnotationTransactionAttributeSource(false);

    /** Whether the method of this call does. */
    public boolean includes(MethodInvocation call) {
        Object target = call.getThis();
        return includes(call.getMethod(), target == null ? null : AopUtils.getTargetClass(target));
    }

    /** Whether this method does, on a bean of this class. */
    public boolean includes(Method method, @Nullable Class<?> type) {
        TransactionAttribute attribute = attributes.getTransactionAttribute(method, type);
        return attribute != null
                && switch (attribute.getPropagationBehavior()) {
                    case TransactionDefinition.PROPAGATION_REQUIRED,
                            TransactionDefinition.PROPAGATION_REQUIRES_NEW,
                            TransactionDefinition.PROPAGATION_NESTED -> true;
                    default -> false;
                };
    }
}
