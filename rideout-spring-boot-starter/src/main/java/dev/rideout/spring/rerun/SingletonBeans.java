package dev.rideout.spring.rerun;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;

/** Tells the application's beans from data. A bean that is passed to a method is as shared as one that is injected. */
public final class SingletonBeans {
    private record Known(int count, Set<Object> beans) {}

    private final ConfigurableBeanFactory factory;
    private volatile Known known = new Known(-1, Set.of());

    /** Knows the singletons of this factory and of its parents. */
    public SingletonBeans(ConfigurableBeanFactory factory) {
        this.factory = factory;
    }

    /** The beans that exist now, and the objects behind their proxies, by identity. */
    Set<Object> current() {
        Known last = known;
        int count = factory.getSingletonCount();
        if (last.count != count) {
            Set<Object> beans = Collections.newSetFromMap(new IdentityHashMap<>());
            last = new Known(collect(factory, beans) ? count : -1, beans);
            known = last;
        }
        return last.beans;
    }

    /** Returns false if a bean is still being made. Asking for that one would expose it early. */
    private static boolean collect(ConfigurableBeanFactory from, Set<Object> beans) {
        boolean complete =
                !(from.getParentBeanFactory() instanceof ConfigurableBeanFactory parent) || collect(parent, beans);
        for (String name : from.getSingletonNames()) {
            Object bean = from.containsSingleton(name) ? from.getSingleton(name) : null;
            complete &= bean != null;
            while (bean != null && beans.add(bean)) {
                bean = AopProxyUtils.getSingletonTarget(bean);
            }
        }
        return complete;
    }
}
