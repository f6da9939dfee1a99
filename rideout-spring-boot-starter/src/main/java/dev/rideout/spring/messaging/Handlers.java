package dev.rideout.spring.messaging;

import dev.rideout.outbox.Handler;
import dev.rideout.spring.JobHandler;
import dev.rideout.spring.KafkaHandler;
import dev.rideout.spring.OutboxHandler;
import dev.rideout.spring.RabbitMqHandler;
import dev.rideout.spring.setup.Methods;
import java.lang.annotation.Annotation;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Finds the annotated methods of the application's beans. */
final class Handlers {
    /** One method, with its annotation's placeholders resolved. */
    record Found(String name, List<String> topics, Handler handler, String place) {
        /** Blames the method for an {@link IllegalArgumentException}. */
        <T> T checked(Supplier<T> step) {
            return blaming(place, step);
        }
    }

    private record Attributes(String name, List<String> topics, List<String> types) {}

    private final ConfigurableListableBeanFactory beans;
    private final Environment environment;
    private final Payloads payloads;

    Handlers(ConfigurableListableBeanFactory beans, Environment environment, Payloads payloads) {
        this.beans = beans;
        this.environment = environment;
        this.payloads = payloads;
    }

    List<Found> jobs() {
        return find(JobHandler.class, it -> new Attributes(it.value(), List.of(), List.of()));
    }

    List<Found> outbox() {
        return find(OutboxHandler.class, it -> new Attributes(it.name(), List.of(it.topics()), List.of(it.types())));
    }

    List<Found> kafka() {
        return find(KafkaHandler.class, it -> new Attributes(it.group(), List.of(it.topics()), List.of(it.types())));
    }

    List<Found> rabbitMq() {
        return find(RabbitMqHandler.class, it -> new Attributes(it.queue(), List.of(), List.of(it.types())));
    }

    // By the beans' definitions and not their instances, so that a lazy bean's handlers run too.
    private <A extends Annotation> List<Found> find(Class<A> kind, Function<A, Attributes> attributes) {
        Map<String, Found> all = new TreeMap<>();
        for (String bean : beans.getBeanNamesForType(Object.class, true, false)) {
            Class<?> target =
                    ScopedProxyUtils.isScopedTarget(bean) ? null : AutoProxyUtils.determineTargetClass(beans, bean);
            if (target == null) {
                continue;
            }
            Class<?> type = ClassUtils.getUserClass(target);
            Methods.select(type, method -> AnnotatedElementUtils.findMergedAnnotation(method, kind))
                    .forEach((method, annotation) -> {
                        String place = "@" + kind.getSimpleName() + " on " + type.getName() + "." + method.getName();
                        Found found = blaming(
                                place,
                                () -> resolve(
                                        attributes.apply(annotation),
                                        new HandlerMethod(beans.getBean(bean), type, method, payloads),
                                        place));
                        Found other = all.put(found.name(), found);
                        if (other != null) {
                            throw new BadHandlerException(
                                    place,
                                    "Only one method can handle " + found.name() + ", and " + other.place()
                                            + " does. Give each its own name, or merge them.");
                        }
                    });
        }
        return List.copyOf(all.values());
    }

    private Found resolve(Attributes given, Handler method, String place) {
        List<String> types = resolved(given.types());
        Handler handler = delivery -> {
            if (types.isEmpty() || (delivery.type() != null && types.contains(delivery.type()))) {
                method.handle(delivery);
            }
        };
        return new Found(
                environment.resolveRequiredPlaceholders(given.name()), resolved(given.topics()), handler, place);
    }

    private List<String> resolved(List<String> texts) {
        List<String> names = texts.stream()
                .flatMap(text -> Section.list(environment.resolveRequiredPlaceholders(text)).stream())
                .toList();
        if (names.isEmpty() && !texts.isEmpty()) {
            throw new IllegalArgumentException("A topic or a type is empty.");
        }
        return names;
    }

    private static <T> T blaming(String place, Supplier<T> step) {
        try {
            return step.get();
        } catch (IllegalArgumentException e) {
            throw new BadHandlerException(place, String.valueOf(e.getMessage()));
        }
    }
}
