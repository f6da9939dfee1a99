package dev.rideout.spring.messaging;

import dev.rideout.jdbc.TransactionAttempts;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Job;
import dev.rideout.outbox.Message;
import dev.rideout.spring.setup.Methods;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.ResolvableType;
import org.springframework.util.ReflectionUtils;

/** A bean's method as a handler. It is called on the bean's proxy, so its transaction has ended when it returns. */
final class HandlerMethod implements Handler {
    private final Object bean;
    private final Class<?> type;
    private final Method declared;
    private final Method method;
    private final List<Function<Delivery, Object>> arguments = new ArrayList<>();

    /** @throws IllegalArgumentException if the method can't be one */
    HandlerMethod(Object bean, Class<?> type, Method declared, Payloads payloads) {
        checkCallable(bean, type, declared);
        this.bean = bean;
        this.type = type;
        this.declared = declared;
        method = Proxy.isProxyClass(bean.getClass())
                ? Methods.inInterface(declared, type, bean.getClass()).orElseThrow()
                : declared;
        ReflectionUtils.makeAccessible(method);
        long deliveries = Stream.of(declared.getParameterTypes())
                .filter(Delivery.class::equals)
                .count();
        if (deliveries > 1 || declared.getParameterCount() - deliveries > 1) {
            throw new IllegalArgumentException(
                    "A handler takes at most one payload and one Delivery. Remove the other parameters.");
        }
        for (Type parameter : declared.getGenericParameterTypes()) {
            if (parameter.equals(Message.class) || parameter.equals(Job.class)) {
                throw new IllegalArgumentException("A Message or a Job arrives as a Delivery: take that instead.");
            }
            arguments.add(reader(GenericTypeResolver.resolveType(parameter, type), payloads));
        }
    }

    Object bean() {
        return bean;
    }

    /** The class behind the bean's proxy. */
    Class<?> type() {
        return type;
    }

    Method declared() {
        return declared;
    }

    /** The type of the parameter that takes the payload, if there is one. */
    Optional<Type> payload() {
        return Stream.of(declared.getGenericParameterTypes())
                .filter(parameter -> !parameter.equals(Delivery.class))
                .map(parameter -> GenericTypeResolver.resolveType(parameter, type))
                .findFirst();
    }

    /** Each attempt gets a payload of its own, so that what one does to it reaches neither the next nor a dead letter. */
    private static Function<Delivery, Object> reader(Type parameter, Payloads payloads) {
        if (parameter.equals(Delivery.class)) {
            return delivery -> delivery;
        } else if (parameter.equals(byte[].class)) {
            return delivery -> delivery.payload().clone();
        } else if (Methods.completesLater(ResolvableType.forType(parameter).toClass())) {
            throw new IllegalArgumentException(
                    "A handler gets one message at a time, not a future or a reactive type. Take the payload itself.");
        }
        return payloads.reader(parameter);
    }

    private static void checkCallable(Object bean, Class<?> type, Method method) {
        String problem = Methods.callProblem(method);
        problem = problem != null ? problem : Methods.proxyProblem(method, type, bean);
        if (problem != null) {
            throw new IllegalArgumentException(problem);
        }
        if (method.getReturnType() != void.class) {
            throw new IllegalArgumentException("A handler returns void: its message counts as handled once it returns,"
                    + " whatever the result. Finish the work in the method, and throw if it fails.");
        }
        if (Methods.isAsync(method, type)) {
            throw new IllegalArgumentException("A handler can't be @Async: its message would count as handled before"
                    + " the work is done. Remove @Async.");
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
