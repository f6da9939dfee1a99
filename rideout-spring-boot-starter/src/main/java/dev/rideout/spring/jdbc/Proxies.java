package dev.rideout.spring.jdbc;

import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;

/** Stands in for a bean without changing its type. */
final class Proxies {
    private Proxies() {}

    @SuppressWarnings("unchecked")
    static <T> T ofSameClass(T target, MethodInterceptor interceptor) {
        ProxyFactory factory = new ProxyFactory(target);
        factory.setProxyTargetClass(true);
        factory.addAdvice(interceptor);
        return (T) factory.getProxy();
    }
}
