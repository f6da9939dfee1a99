package dev.rideout.spring.actuate;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Boot's health types, reached by name because Boot 4 moved them all. */
enum HealthApi {
    BOOT_4("org.springframework.boot.health.contributor.", "name", "contributor"),
    BOOT_3("org.springframework.boot.actuate.health.", "getName", "getContributor");

    /** Not in Boot's order of statuses, so it changes no overall status unless the application puts it there. */
    static final String DEGRADED = "DEGRADED";

    private final String home;
    private final String entryName;
    private final String entryValue;

    HealthApi(String home, String entryName, String entryValue) {
        this.home = home;
        this.entryName = entryName;
        this.entryValue = entryValue;
    }

    static Optional<HealthApi> find() {
        return Arrays.stream(values())
                .filter(api -> ClassUtils.isPresent(api.home + "HealthIndicator", HealthApi.class.getClassLoader()))
                .findFirst();
    }

    Class<?> indicatorType() {
        return type("HealthIndicator");
    }

    /** A {@code HealthIndicator} that answers with the supplier's {@code Health}. */
    Object indicator(Supplier<Object> health) {
        InvocationHandler handler = (proxy, method, arguments) -> method.isDefault()
                ? InvocationHandler.invokeDefault(proxy, method, arguments)
                : switch (method.getName()) {
                    case "equals" -> proxy == arguments[0];
                    case "hashCode" -> System.identityHashCode(proxy);
                    case "toString" -> "Rideout's health indicator";
                    default -> health.get();
                };
        return Proxy.newProxyInstance(indicatorType().getClassLoader(), new Class<?>[] {indicatorType()}, handler);
    }

    Object health(String status, Map<String, ?> details) {
        Object builder = call(type("Health"), "status", String.class, null, status);
        return get(call(builder.getClass(), "withDetails", Map.class, builder, details), "build");
    }

    Object check(Object indicator) {
        return get(indicator, "health");
    }

    String status(Object health) {
        return get(get(health, "getStatus"), "getCode").toString();
    }

    /** The contributor, with each indicator in it replaced. */
    Object map(Object contributor, Function<Object, Object> replace) {
        Class<?> composite = type("CompositeHealthContributor");
        if (!composite.isInstance(contributor)) {
            return indicatorType().isInstance(contributor) ? replace.apply(contributor) : contributor;
        }
        Map<Object, Object> parts = new LinkedHashMap<>();
        for (Object entry : (Iterable<?>) contributor) {
            parts.put(get(entry, entryName), map(get(entry, entryValue), replace));
        }
        return call(composite, "fromMap", Map.class, null, parts);
    }

    private Class<?> type(String name) {
        return ClassUtils.resolveClassName(home + name, HealthApi.class.getClassLoader());
    }

    private static Object get(Object target, String name) {
        Method method = ClassUtils.getMethod(target.getClass(), name, new Class<?>[0]);
        ReflectionUtils.makeAccessible(method);
        return Objects.requireNonNull(ReflectionUtils.invokeMethod(method, target));
    }

    private static Object call(
            Class<?> type, String name, Class<?> parameter, @Nullable Object target, Object argument) {
        return Objects.requireNonNull(
                ReflectionUtils.invokeMethod(ClassUtils.getMethod(type, name, parameter), target, argument));
    }
}
