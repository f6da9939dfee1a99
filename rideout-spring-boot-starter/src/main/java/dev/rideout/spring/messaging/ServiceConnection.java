package dev.rideout.spring.messaging;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.springframework.boot.autoconfigure.service.connection.ConnectionDetails;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A broker's address as Docker Compose or Testcontainers gave it to Boot, where it outranks the properties. The
 * interfaces for that moved between Boot's versions, so they are found by name.
 */
record ServiceConnection(Object bean, Class<?> type) {
    static Optional<ServiceConnection> find(ApplicationContext context, String interfaceName) {
        return context.getBeansOfType(ConnectionDetails.class).values().stream()
                .filter(bean -> !bean.getClass().getSimpleName().equals("Properties" + interfaceName))
                .flatMap(bean -> ClassUtils.getAllInterfacesForClassAsSet(bean.getClass()).stream()
                        .filter(type -> type.getSimpleName().equals(interfaceName))
                        .map(type -> new ServiceConnection(bean, type)))
                .findFirst();
    }

    <T> Optional<T> get(String getter, Class<T> result) {
        return Optional.ofNullable(ReflectionUtils.findMethod(type, getter))
                .map(method -> result.cast(ReflectionUtils.invokeMethod(method, bean)));
    }

    /** The objects that a getter returns, alone or in a list. */
    List<ServiceConnection> parts(String getter) {
        Method method = Objects.requireNonNull(ReflectionUtils.findMethod(type, getter));
        Object value = Objects.requireNonNull(ReflectionUtils.invokeMethod(method, bean));
        return value instanceof List<?> list
                ? list.stream()
                        .map(item -> new ServiceConnection(item, item.getClass()))
                        .toList()
                : List.of(new ServiceConnection(value, method.getReturnType()));
    }
}
