package dev.rideout.spring.remote;

import static dev.rideout.spring.remote.CallsDependencyRules.annotation;

import dev.rideout.Dependency;
import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.rerun.SingletonBeans;
import dev.rideout.spring.rerun.TransactionStarts;
import dev.rideout.spring.setup.AnnotationCheck;
import dev.rideout.spring.setup.Methods;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.util.ClassUtils;

/** Sends the methods marked {@link CallsDependency} through their dependencies. */
@SuppressWarnings("serial") // Spring's base class is serializable, but a post-processor never is serialized.
final class DependencyAdvisor extends AbstractBeanFactoryAwareAdvisingPostProcessor {
    private final NamedDependencies dependencies;
    private final SingletonBeans beans;
    private final TransactionStarts starts = new TransactionStarts();

    DependencyAdvisor(NamedDependencies dependencies, SingletonBeans beans) {
        this.dependencies = dependencies;
        this.beans = beans;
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
        if (bean instanceof ConfigurableTransactionManager manager && bean instanceof PlatformTransactionManager) {
            manager.addListener(AttemptTransactions.LISTENER);
        }
        // A final class gets this far if it might have had a proxy of its interfaces.
        Class<?> type = bean.getClass();
        if (Modifier.isFinal(type.getModifiers())
                && !Proxy.isProxyClass(type)
                && !ClassUtils.isLambdaClass(type)
                && isEligible(bean, name)) {
            Methods.select(type, method -> annotation(method, type)).forEach((method, calls) -> {
                throw AnnotationCheck.refusal(CallsDependency.class, method, AnnotationCheck.finalClassProblem(type));
            });
        }
        return super.postProcessAfterInitialization(bean, name);
    }

    private @Nullable Object call(MethodInvocation invocation) throws Throwable {
        Method method = invocation.getMethod();
        // An HTTP interface client is a proxy with no target.
        Object target = invocation.getThis();
        CallsDependency calls = Objects.requireNonNull(
                annotation(method, target == null ? method.getDeclaringClass() : AopUtils.getTargetClass(target)));
        Dependency dependency = dependencies.get(calls.value(), method);
        DependencyCall call = new DependencyCall(invocation, starts.includes(invocation), beans);
        return CallsDependencyRules.returnsStage(method)
                ? call.start(dependency, calls.idempotent())
                : call.run(dependency, calls.idempotent());
    }
}
