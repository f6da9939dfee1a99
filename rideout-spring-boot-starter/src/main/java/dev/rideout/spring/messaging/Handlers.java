package dev.rideout.spring.messaging;

import dev.rideout.outbox.Delivery;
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
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Finds the annotated methods of the application's beans. */
final class Handlers {
    private static final String ALL_TYPES = "*";
    /** As for Spring's own {@code @Scheduled}. */
    private static final String NO_SCHEDULE = "-";

    /** One method, with its annotation's placeholders resolved. */
    record Found(String name, List<String> topics, Handler handler, String place) {
        /** Blames the method for an {@link IllegalArgumentException}. */
        <T> T checked(Supplier<T> step) {
            return blaming(place, step);
        }
    }

    /** A {@link JobHandler}, with its placeholders resolved. The expression is empty if its job doesn't recur. */
    record Job(Found found, HandlerMethod method, String cron, String zone) {}

    private record Attributes(String name, List<String> topics, List<String> types) {}

    private record Annotated<A>(A annotation, HandlerMethod method, Found found) {}

    private final ConfigurableListableBeanFactory beans;
    private final Environment environment;
    private final Payloads payloads;

    Handlers(ConfigurableListableBeanFactory beans, Environment environment, Payloads payloads) {
        this.beans = beans;
        this.environment = environment;
        this.payloads = payloads;
    }

    List<Job> jobs() {
        return annotated(JobHandler.class, it -> new Attributes(it.value(), List.of(), List.of(ALL_TYPES))).stream()
                .map(job -> job.found().checked(() -> job(job)))
                .toList();
    }

    private Job job(Annotated<JobHandler> job) {
        String given =
                environment.resolveRequiredPlaceholders(job.annotation().cron()).strip();
        String cron = given.equals(NO_SCHEDULE) ? "" : given;
        if (!cron.isEmpty()
                && job.method().payload().filter(type -> !Payloads.passes(type)).isPresent()) {
            throw new IllegalArgumentException("A recurring job has no payload. Take only the Delivery, or nothing.");
        }
        return new Job(
                job.found(),
                job.method(),
                cron,
                environment.resolveRequiredPlaceholders(job.annotation().zone()));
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

    private <A extends Annotation> List<Found> find(Class<A> kind, Function<A, Attributes> attributes) {
        return annotated(kind, attributes).stream().map(Annotated::found).toList();
    }

    // By the beans' definitions and not their instances, so that a lazy bean's handlers run too.
    private <A extends Annotation> List<Annotated<A>> annotated(Class<A> kind, Function<A, Attributes> attributes) {
        Map<String, Annotated<A>> all = new TreeMap<>();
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
                        HandlerMethod handler =
                                blaming(place, () -> new HandlerMethod(beans.getBean(bean), type, method, payloads));
                        Found found = blaming(place, () -> resolve(attributes.apply(annotation), handler, place));
                        Annotated<A> other = all.put(found.name(), new Annotated<>(annotation, handler, found));
                        if (other != null) {
                            throw new BadHandlerException(
                                    place,
                                    "Only one method can handle " + found.name() + ", and "
                                            + other.found().place() + " does. Give each its own name, or merge them.");
                        }
                    });
        }
        return List.copyOf(all.values());
    }

    private Found resolve(Attributes given, HandlerMethod method, String place) {
        Predicate<Delivery> wanted = filter(resolved(given.types()), method, place);
        Handler handler = delivery -> {
            if (wanted.test(delivery)) {
                method.handle(delivery);
            }
        };
        return new Found(
                environment.resolveRequiredPlaceholders(given.name()), resolved(given.topics()), handler, place);
    }

    private Predicate<Delivery> filter(List<String> types, HandlerMethod method, String place) {
        if (types.isEmpty()) {
            return method.payload()
                    .map(type -> EventFilter.of(type, payloads, place))
                    .orElse(delivery -> true);
        }
        return delivery -> types.contains(ALL_TYPES) || (delivery.type() != null && types.contains(delivery.type()));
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
