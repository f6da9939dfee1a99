package dev.rideout.spring.jdbc;

import dev.rideout.spring.RetryTransaction;
import dev.rideout.spring.rerun.TransactionStarts;
import dev.rideout.spring.setup.AnnotationCheck;
import dev.rideout.spring.setup.Methods;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ReflectionUtils;

/** The methods that {@link RetryTransaction} can serve. */
final class RetryTransactionRules implements AnnotationCheck.Rules {
    private final TransactionStarts starts = new TransactionStarts();

    @Override
    public boolean isCoveredByClass(Method method, Class<?> type) {
        return Modifier.isPublic(method.getModifiers())
                && !Modifier.isStatic(method.getModifiers())
                && !ReflectionUtils.isObjectMethod(method)
                && AnnotatedElementUtils.hasAnnotation(type, RetryTransaction.class)
                && starts.includes(method, type);
    }

    @Override
    public @Nullable String problem(Method method, Class<?> type) {
        Class<?> result = method.getReturnType();
        // Under @Async the whole call, retries included, runs on the other thread, and the future only wraps its
        // result.
        if (Methods.completesLater(result) && !(Methods.isFuture(result) && Methods.isAsync(method, type))) {
            return "It can't see how the " + result.getSimpleName()
                    + " ends, since the transaction ends when the method" + " returns. Return the result itself"
                    + (Methods.isFuture(result) ? ", or add @Async." : ".");
        }
        return starts.includes(method, type)
                ? null
                : "It has no transaction to run again. Add @Transactional, with the propagation REQUIRED, REQUIRES_NEW"
                        + " or NESTED.";
    }
}
