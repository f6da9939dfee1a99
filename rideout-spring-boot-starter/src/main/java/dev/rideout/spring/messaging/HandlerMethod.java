package dev.rideout.spring.messaging;

import dev.rideout.jdbc.TransactionAttempts;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Job;
import dev.rideout.outbox.Message;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;

/** A bean's method as a handler. It is called on the bean's proxy, so its transaction has ended when it returns. */
final class HandlerMethod implements Handler {
    private final Object bean;
    private final Method method;
    private final List<Function<Delivery, Object>> arguments = new ArrayList<>();

    /** @throws IllegalArgumentException if the method can't be one */
    HandlerMethod(Object bean, Class<?> type, Method declared, Payloads payloads) {
        checkCallable(bean, type, declared);
        this.bean = bean;
        try {
            method = AopUtils.selectInvocableMethod(declared, bean.getClass());
        } catch (IllegalStateException e) {
            throw new IllegalArgumentException(
                    "The bean's proxy has only its interfaces' methods: declare it in one.", e);
        }
        ReflectionUtils.makeAccessible(method);
        long deliveries = Stream.of(declared.getParameterTypes())
                .filter(Delivery.class::equals)
                .count();
        if (deliveries > 1 || declared.getParameterCount() - deliveries > 1) {
            throw new IllegalArgumentException("A handler takes at most one payload and one Delivery.");
        }
        for (Type parameter : declared.getGenericParameterTypes()) {
            if (parameter.equals(Message.class) || parameter.equals(Job.class)) {
                throw new IllegalArgumentException("A Message or a Job arrives as a Delivery: take that instead.");
            }
            arguments.add(
                    parameter.equals(Delivery.class)
                            ? delivery -> delivery
                            : payloads.reader(GenericTypeResolver.resolveType(parameter, type)));
        }
    }

    private static void checkCallable(Object bean, Class<?> type, Method method) {
        int modifiers = method.getModifiers();
        if (Modifier.isStatic(modifiers)
                || Modifier.isPrivate(modifiers)
                || (Modifier.isFinal(modifiers) && AopUtils.isCglibProxy(bean))) {
            throw new IllegalArgumentException(
                    "A proxy can't pass on a call to a private, static or final method: make it an ordinary one.");
        }
        if (method.getReturnType() != void.class) {
            throw new IllegalArgumentException(
                    "A handler returns void: its message counts as handled once it returns, whatever the result.");
        }
        if (AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || AnnotatedElementUtils.hasAnnotation(type, Async.class)) {
            throw new IllegalArgumentException(
                    "A handler can't be @Async: its message would count as handled before the work is done.");
        }
    }

    @Override
    public void handle(Delivery delivery) throws Exception {
        // Makes a commit fail if an error that was caught has undone its transaction, where a driver would say nothing.
        try (TransactionAttempts watch = TransactionAttempts.open()) {
            method.invoke(
                    bean, arguments.stream().map(read -> read.apply(delivery)).toArray());
        } catch (InvocationTargetException e) {
            ReflectionUtils.rethrowException(e.getTargetException());
        }
    }
}
