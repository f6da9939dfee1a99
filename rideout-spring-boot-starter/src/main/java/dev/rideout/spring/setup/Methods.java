package dev.rideout.spring.setup;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ClassUtils;

/** What every annotation of the starter needs to know of a method. A problem is a cause and a fix, or null for none. */
public final class Methods {
    // Spring's registry knows a library only if Reactor is there too.
    private static final Set<String> REACTIVE = Set.of(
            "java.util.concurrent.Flow$Publisher",
            "org.reactivestreams.Publisher",
            "kotlinx.coroutines.flow.Flow",
            "kotlinx.coroutines.Job",
            "io.smallrye.mutiny.Uni",
            "io.reactivex.rxjava3.core.ObservableSource",
            "io.reactivex.rxjava3.core.SingleSource",
            "io.reactivex.rxjava3.core.MaybeSource",
            "io.reactivex.rxjava3.core.CompletableSource",
            "org.springframework.web.context.request.async.DeferredResult",
            "org.springframework.web.context.request.async.WebAsyncTask");
    private static final Set<String> FUTURES =
            Set.of("java.util.concurrent.Future", "java.util.concurrent.CompletionStage");

    private Methods() {}

    /** The methods of an application's class for which the look-up has an answer, private and static ones included. */
    public static <T> Map<Method, T> select(Class<?> type, Function<Method, @Nullable T> lookUp) {
        // An application that began as one of Spring's samples may have kept its package.
        if (type.getName().startsWith("org.springframework.")
                && !type.getName().startsWith("org.springframework.samples.")) {
            return Map.of();
        }
        try {
            return MethodIntrospector.selectMethods(type, (MethodIntrospector.MetadataLookup<T>) lookUp::apply);
        } catch (IllegalStateException e) {
            // A library's bean whose methods name an optional class that isn't there.
            if (e.getCause() instanceof LinkageError) {
                return Map.of();
            }
            throw e;
        }
    }

    /** Its class's simple name and its own. */
    public static String describe(Method method) {
        return method.getDeclaringClass().getSimpleName() + "." + method.getName();
    }

    /** What keeps any proxy from standing between the method and its caller until its work is done. */
    public static @Nullable String callProblem(Method method) {
        if (Modifier.isStatic(method.getModifiers())) {
            return "Spring can't intercept a static method. Make it an instance method.";
        } else if (Modifier.isPrivate(method.getModifiers())) {
            return "Spring can't intercept a private method. Make it public, and call it from another bean.";
        }
        Class<?>[] parameters = method.getParameterTypes();
        if (parameters.length > 0
                && parameters[parameters.length - 1].getName().equals("kotlin.coroutines.Continuation")) {
            return "A Kotlin suspend function returns before its work is done. Make it an ordinary function.";
        }
        return null;
    }

    /** What keeps a proxy that extends the bean's class from overriding the method. */
    public static @Nullable String overrideProblem(Method method, Class<?> type) {
        int modifiers = method.getModifiers();
        if (Modifier.isFinal(modifiers)) {
            return "Spring can't intercept a final method. Remove final, or in Kotlin make it open.";
        } else if (!Modifier.isPublic(modifiers)
                && !Modifier.isProtected(modifiers)
                && !method.getDeclaringClass().getPackageName().equals(type.getPackageName())) {
            return "Spring can't intercept a package-private method that is inherited from another package. Make it"
                    + " public or protected.";
        }
        return null;
    }

    /** What keeps the proxy that a bean has from passing on a call to the method of its class. */
    public static @Nullable String proxyProblem(Method method, Class<?> type, Object bean) {
        if (AopUtils.isCglibProxy(bean)) {
            return overrideProblem(method, type);
        }
        return Proxy.isProxyClass(bean.getClass())
                        && inInterface(method, type, bean.getClass()).isEmpty()
                ? "The bean's proxy has only its interfaces' methods. Declare it in one, or set"
                        + " spring.aop.proxy-target-class=true."
                : null;
    }

    /** The method of one of the proxy's interfaces that leads to this one, perhaps through a generic bridge. */
    public static Optional<Method> inInterface(Method method, Class<?> type, Class<?> proxy) {
        return ClassUtils.getAllInterfacesForClassAsSet(proxy).stream()
                .flatMap(implemented -> Stream.of(implemented.getMethods()))
                .filter(declared -> declared.getName().equals(method.getName()))
                .filter(declared -> Arrays.equals(declared.getParameterTypes(), method.getParameterTypes())
                        || AopUtils.getMostSpecificMethod(declared, type).equals(method))
                .findFirst();
    }

    /** Whether it is a {@code Future} or a {@code CompletionStage}. */
    public static boolean isFuture(Class<?> type) {
        return Supertypes.namesOf(type).stream().anyMatch(FUTURES::contains);
    }

    /** Whether it is a future or a reactive type, whose work may go on after a method has returned it. */
    public static boolean completesLater(Class<?> type) {
        return isFuture(type)
                || Supertypes.namesOf(type).stream().anyMatch(REACTIVE::contains)
                || (type != Object.class
                        && ReactiveAdapterRegistry.getSharedInstance().getAdapter(type) != null);
    }

    /** Whether Spring runs the method on another thread than its caller's. */
    public static boolean isAsync(Method method, Class<?> type) {
        return AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || AnnotatedElementUtils.hasAnnotation(type, Async.class);
    }
}
