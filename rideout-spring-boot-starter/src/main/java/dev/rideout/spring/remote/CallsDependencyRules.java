package dev.rideout.spring.remote;

import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.setup.AnnotationCheck;
import dev.rideout.spring.setup.Methods;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.util.ReflectionUtils;

/** The methods that {@link CallsDependency} holds for, and those of them that it can serve. */
final class CallsDependencyRules implements AnnotationCheck.Rules {
    private final NamedDependencies dependencies;

    CallsDependencyRules(NamedDependencies dependencies) {
        this.dependencies = dependencies;
    }

    static @Nullable CallsDependency annotation(Method method, Class<?> type) {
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

    static boolean returnsStage(Method method) {
        return method.getReturnType() == CompletionStage.class || method.getReturnType() == CompletableFuture.class;
    }

    @Override
    public boolean isCoveredByClass(Method method, Class<?> type) {
        return annotation(method, type) != null;
    }

    @Override
    public @Nullable String problem(Method method, Class<?> type) {
        if (ReflectionUtils.isObjectMethod(method)) {
            return "Object's own methods are never intercepted. Move the call to another method.";
        }
        return !returnsStage(method) && Methods.completesLater(method.getReturnType())
                ? "It can't see how the " + method.getReturnType().getSimpleName()
                        + " ends. Return a CompletionStage or a CompletableFuture."
                : null;
    }

    @Override
    public void checkSettings(Method method, Class<?> type) {
        CallsDependency calls = annotation(method, type);
        if (calls != null) {
            dependencies.get(calls.value(), method);
        }
    }
}
