package dev.rideout.spring.setup;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.framework.ProxyConfig;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.util.ClassUtils;

/**
 * Stops start-up where an annotation that works through a proxy can't serve a method. It sees each bean before Spring
 * makes a proxy of it, and looks at the proxies, and at the classes of lazy beans, once the singletons exist.
 */
public final class AnnotationCheck implements BeanPostProcessor, PriorityOrdered, SmartInitializingSingleton {
    /** What is particular to one annotation. */
    public interface Rules {
        /** Whether the annotation on a class or an interface holds for this method, which has none of its own. */
        boolean isCoveredByClass(Method method, Class<?> type);

        /** The cause and the fix, if the annotation can't serve the method though a proxy can intercept it. */
        @Nullable
        String problem(Method method, Class<?> type);

        /** Throws if the annotation names something that isn't there. It is called once the singletons exist. */
        default void checkSettings(Method method, Class<?> type) {}
    }

    private record Unproxied(Object bean, Class<?> type) {}

    private final Class<? extends Annotation> annotation;
    private final Rules rules;
    private final ConfigurableListableBeanFactory beans;
    private final Map<Class<?>, List<Method>> checked = new ConcurrentHashMap<>();
    private final Map<String, Unproxied> awaitingProxy = new ConcurrentHashMap<>();
    private volatile boolean started;

    /** Checks one annotation on the beans of one factory. */
    public AnnotationCheck(Class<? extends Annotation> annotation, Rules rules, ConfigurableListableBeanFactory beans) {
        this.annotation = annotation;
        this.rules = rules;
        this.beans = beans;
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        // A scoped proxy only passes calls on to a bean that is checked itself.
        if (!(bean instanceof AopInfrastructureBean)) {
            Class<?> type = ClassUtils.getUserClass(bean);
            if (!check(name, type, ClassUtils.getUserClass(AopUtils.getTargetClass(bean)))
                            .isEmpty()
                    && !started) {
                awaitingProxy.put(name, new Unproxied(bean, type));
            }
        }
        return bean;
    }

    @Override
    public void afterSingletonsInstantiated() {
        started = true;
        awaitingProxy.forEach(this::checkProxy);
        awaitingProxy.clear();
        for (String name : beans.getBeanDefinitionNames()) {
            boolean unmade = !beans.containsSingleton(name)
                    && !beans.getBeanDefinition(name).isAbstract();
            Class<?> type = unmade ? beans.getType(name, false) : null;
            // An abstract type doesn't tell what the bean's own class adds to a method.
            if (type != null && !Modifier.isAbstract(type.getModifiers())) {
                check(name, ClassUtils.getUserClass(type), ClassUtils.getUserClass(type));
            }
        }
        checked.forEach((type, methods) -> methods.forEach(method -> rules.checkSettings(method, type)));
    }

    /** Returns the methods that the annotation holds for. The target differs from the type for a repository. */
    private List<Method> check(String name, Class<?> type, Class<?> target) {
        List<Method> methods = checked.get(type);
        if (methods == null) {
            methods = annotated(type, target);
            for (Method method : methods) {
                refuse(method, Methods.callProblem(method));
                refuse(method, rules.problem(method, target));
            }
            checked.put(type, methods);
        }
        if (!Proxy.isProxyClass(type) && !ClassUtils.isLambdaClass(type)) {
            for (Method method : methods) {
                String problem = Modifier.isFinal(type.getModifiers())
                        ? finalClassProblem(type)
                        : Methods.overrideProblem(method, type);
                if (problem != null && !mayGoThroughInterface(name, method, type)) {
                    refuse(method, problem);
                }
            }
        }
        return methods;
    }

    private List<Method> annotated(Class<?> type, Class<?> target) {
        if (!AnnotationUtils.isCandidateClass(type, annotation)) {
            return List.of();
        }
        return List.copyOf(Methods.select(
                        type, method -> hasOwn(method) || rules.isCoveredByClass(method, target) ? method : null)
                .keySet());
    }

    private boolean hasOwn(Method method) {
        return AnnotatedElementUtils.hasAnnotation(method, annotation);
    }

    /** A proxy of the bean's interfaces doesn't mind what is final. */
    private boolean mayGoThroughInterface(String name, Method method, Class<?> type) {
        // Spring 7 lets a bean ask for such a proxy, whatever the application's default is.
        boolean asked = beans.containsBeanDefinition(name)
                && Stream.of(beans.getBeanDefinition(name).attributeNames())
                        .anyMatch(attribute -> attribute.endsWith(".exposedInterfaces"));
        boolean byClass = beans.getSingleton(AopConfigUtils.AUTO_PROXY_CREATOR_BEAN_NAME) instanceof ProxyConfig config
                && config.isProxyTargetClass();
        return (asked || !byClass)
                && (hasOwn(method)
                        ? Methods.inInterface(method, type, type).isPresent()
                        : ClassUtils.getAllInterfacesForClass(type).length > 0);
    }

    @SuppressWarnings("ReferenceEquality")
    private void checkProxy(String name, Unproxied before) {
        Object bean = beans.containsSingleton(name) ? beans.getSingleton(name) : null;
        // A factory bean stands in the place of its product.
        if (bean == null || bean instanceof FactoryBean || Proxy.isProxyClass(before.type)) {
            return;
        }
        for (Method method : checked.getOrDefault(before.type, List.of())) {
            if (bean == before.bean && !(bean instanceof Advised)) {
                refuse(
                        method,
                        "Spring made no proxy of the bean '" + name + "'. If a BeanPostProcessor needs it, inject it"
                                + " there with @Lazy or an ObjectProvider. Otherwise leave spring.aop.auto on.");
            } else if (hasOwn(method) || AopUtils.isCglibProxy(bean)) {
                refuse(method, Methods.proxyProblem(method, before.type, bean));
            }
        }
    }

    /** The cause and the fix for a class that no proxy can extend. */
    public static String finalClassProblem(Class<?> type) {
        return "Spring can't make a proxy of the final class " + type.getSimpleName()
                + ". Make it an ordinary class, or in Kotlin an open one.";
    }

    private void refuse(Method method, @Nullable String problem) {
        if (problem != null) {
            throw refusal(annotation, method, problem);
        }
    }

    /** The error for a method that an annotation can't serve. */
    public static BadAnnotationException refusal(
            Class<? extends Annotation> annotation, Method method, String problem) {
        return new BadAnnotationException(
                "@" + annotation.getSimpleName() + " would have no effect on " + Methods.describe(method) + ", in "
                        + method.getDeclaringClass().getPackageName() + ". " + problem);
    }
}
