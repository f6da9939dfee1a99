package dev.rideout.spring.remote;

import dev.rideout.Dependency;
import dev.rideout.Operation;
import dev.rideout.spi.Settings;
import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.spring.setup.Sections;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.util.ReflectionUtils;

/** Sends the methods marked {@link CallsDependency} through their dependencies. */
@SuppressWarnings("serial") // Spring's base class is serializable, but a post-processor never is serialized.
final class DependencyAdvisor extends AbstractBeanFactoryAwareAdvisingPostProcessor
        implements SmartInitializingSingleton {
    private final ObjectProvider<Dependency> dependencies;
    private final Map<String, Dependency> found = new ConcurrentHashMap<>();

    /** Each name in use, with a method that uses it. */
    private final Map<String, Method> wanted = new ConcurrentHashMap<>();

    DependencyAdvisor(ObjectProvider<Dependency> dependencies) {
        this.dependencies = dependencies;
        StaticMethodMatcherPointcut marked = new StaticMethodMatcherPointcut() {
            @Override
            public boolean matches(Method method, Class<?> type) {
                return annotation(method, type) != null;
            }
        };
        advisor = new DefaultPointcutAdvisor(marked, (MethodInterceptor) this::call);
        setProxyTargetClass(true);
        // Outside @Transactional, so that each attempt has a transaction of its own, and inside @Async.
        setBeforeExistingAdvisors(true);
        setOrder(LOWEST_PRECEDENCE - 1);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        Class<?> type = AopUtils.getTargetClass(bean);
        if (isEligible(bean, name)) {
            ReflectionUtils.doWithMethods(type, method -> check(method, type), ReflectionUtils.USER_DECLARED_METHODS);
        }
        return super.postProcessAfterInitialization(bean, name);
    }

    @Override
    public void afterSingletonsInstantiated() {
        wanted.forEach(this::named);
    }

    private void check(Method method, Class<?> type) {
        CallsDependency calls = annotation(method, type);
        if (calls == null) {
            return;
        }
        int modifiers = method.getModifiers();
        boolean sealed = Modifier.isFinal(modifiers) && !Proxy.isProxyClass(type);
        if (sealed || Modifier.isPrivate(modifiers) || Modifier.isStatic(modifiers)) {
            throw new IllegalStateException("@CallsDependency would have no effect on " + describe(method)
                    + ", since Spring can't intercept a private, static or final method.");
        }
        if (!isAsync(method) && completesLater(method.getReturnType())) {
            throw new IllegalStateException("@CallsDependency can't see how the "
                    + method.getReturnType().getSimpleName() + " of " + describe(method)
                    + " ends. Return a CompletionStage or a CompletableFuture.");
        }
        wanted.putIfAbsent(calls.value(), method);
    }

    @SuppressWarnings("NullAway") // An operation's result may be null, as a void method's is.
    private @Nullable Object call(MethodInvocation invocation) throws Exception {
        Method method = invocation.getMethod();
        // An HTTP interface client is a proxy with no target.
        Object target = invocation.getThis();
        CallsDependency calls = Objects.requireNonNull(
                annotation(method, target == null ? method.getDeclaringClass() : AopUtils.getTargetClass(target)));
        Dependency dependency = named(calls.value(), method);
        if (isAsync(method)) {
            Operation<CompletionStage<Object>, Exception> start = () -> stage(invocation);
            return calls.idempotent() ? dependency.callIdempotentAsync(start) : dependency.callAsync(start);
        }
        Operation<@Nullable Object, Exception> run = () -> attempt(invocation);
        return calls.idempotent()
                ? dependency.<@Nullable Object, Exception>callIdempotent(run)
                : dependency.<@Nullable Object, Exception>call(run);
    }

    @SuppressWarnings("unchecked") // The stage's value goes to the caller unread.
    private static CompletionStage<Object> stage(MethodInvocation invocation) throws Exception {
        return (CompletionStage<Object>)
                Objects.requireNonNull(attempt(invocation), () -> describe(invocation.getMethod()) + " returned null");
    }

    private static @Nullable Object attempt(MethodInvocation invocation) throws Exception {
        try {
            // An invocation remembers how far along the chain it is, so a second attempt would skip the inner advice.
            return ((ProxyMethodInvocation) invocation).invocableClone().proceed();
        } catch (Exception | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new UndeclaredThrowableException(e);
        }
    }

    private Dependency named(String name, Method user) {
        Dependency known = found.get(name);
        if (known != null) {
            return known;
        }
        List<Dependency> all = dependencies.stream().toList();
        List<Dependency> matches = all.stream()
                .filter(each -> Sections.uniform(each.name()).equals(Sections.uniform(name)))
                .toList();
        String property = DependencyBeans.PREFIX + "." + name;
        if (matches.size() > 1) {
            throw new BadSettingException(
                    property, describe(user) + " calls it, and several Dependency beans have this name. Keep one.");
        }
        if (matches.isEmpty()) {
            List<String> names = all.stream().map(Dependency::name).toList();
            throw new BadSettingException(
                    property,
                    describe(user) + " calls this dependency, but it isn't configured. Give it a key, such as "
                            + property + ".deadline=30s."
                            + (names.isEmpty() ? "" : " Or did you mean " + Settings.nearest(name, names) + "?"));
        }
        found.put(name, matches.get(0));
        return matches.get(0);
    }

    private static @Nullable CallsDependency annotation(Method method, Class<?> type) {
        if (!AnnotationUtils.isCandidateClass(type, CallsDependency.class) || ReflectionUtils.isObjectMethod(method)) {
            return null;
        }
        Method specific = AopUtils.getMostSpecificMethod(method, type);
        CallsDependency own = AnnotatedElementUtils.findMergedAnnotation(specific, CallsDependency.class);
        if (own != null || !Modifier.isPublic(method.getModifiers()) || Modifier.isStatic(method.getModifiers())) {
            return own;
        }
        return AnnotatedElementUtils.findMergedAnnotation(specific.getDeclaringClass(), CallsDependency.class);
    }

    private static boolean isAsync(Method method) {
        return method.getReturnType() == CompletionStage.class || method.getReturnType() == CompletableFuture.class;
    }

    private static boolean completesLater(Class<?> type) {
        return Future.class.isAssignableFrom(type)
                || CompletionStage.class.isAssignableFrom(type)
                || ReactiveAdapterRegistry.getSharedInstance().getAdapter(type) != null
                || Flow.Publisher.class.isAssignableFrom(type);
    }

    private static String describe(Method method) {
        return method.getDeclaringClass().getSimpleName() + "." + method.getName();
    }
}
