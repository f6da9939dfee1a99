package dev.rideout.spring.messaging;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.PermanentFailureException;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.ResolvableType;

/**
 * Keeps other events from a handler that names no types, since a lenient mapper would read any of them as its payload.
 * A message that is passed over is gone, so that takes evidence. Without any, the message becomes a dead letter.
 */
final class EventFilter implements Predicate<Delivery> {
    private static final Logger LOG = LoggerFactory.getLogger(EventFilter.class);
    /** Where Spring's own Kafka and AMQP clients put the class of what they send. */
    private static final String SPRINGS_TYPE_HEADER = "__TypeId__";

    private static final int MOST_TYPES = 1000;
    private static final int LONGEST_TYPE = 255;
    private static final List<String> GENERAL_PACKAGES = List.of("java.", "tools.jackson.", "com.fasterxml.jackson.");

    private final Type parameter;
    private final Class<?> event;
    private final List<String> names;
    private final Payloads payloads;
    private final String place;
    private final Map<String, Optional<Class<?>>> neighbours = new ConcurrentHashMap<>();
    private final Set<String> reported = ConcurrentHashMap.newKeySet();

    private EventFilter(Type parameter, Payloads payloads, String place) {
        this.parameter = parameter;
        this.payloads = payloads;
        this.place = place;
        ResolvableType type = ResolvableType.forType(parameter);
        event = type.toClass();
        names = Stream.concat(Stream.of(event), Arrays.stream(type.resolveGenerics(Object.class)))
                .map(named -> plain(named.getSimpleName()))
                .toList();
    }

    /** A string, a map, a list or a JSON tree stands for no particular event, and so gets them all. */
    static Predicate<Delivery> of(Type parameter, Payloads payloads, String place) {
        Class<?> type = ResolvableType.forType(parameter).toClass();
        boolean general = type.isArray()
                || type.isPrimitive()
                || GENERAL_PACKAGES.stream().anyMatch(type.getName()::startsWith);
        return general ? delivery -> true : new EventFilter(parameter, payloads, place);
    }

    @Override
    public boolean test(Delivery delivery) {
        String type =
                delivery.type() != null ? delivery.type() : delivery.headers().get(SPRINGS_TYPE_HEADER);
        if (type == null) {
            return true;
        }
        // A broker's header may be of any size, and it is the end that names a class.
        type = type.substring(Math.max(0, type.length() - LONGEST_TYPE));
        if (isNamedBy(type)) {
            return true;
        }
        boolean own = neighbour(type).map(event::isAssignableFrom).orElseGet(() -> isOwnByPayload(delivery));
        if (!own && reported.size() < MOST_TYPES && reported.add(type)) {
            LOG.warn(
                    "{} passes over messages of type {}, since it takes a {}. Set its types to say which it gets.",
                    place,
                    type.replaceAll("\\p{Cntrl}", "?"),
                    event.getSimpleName());
        }
        return own;
    }

    /** {@code OrderPlaced} is also named by {@code order_placed} and {@code com.shop.order.placed.v1}. */
    private boolean isNamedBy(String type) {
        String plain = plain(type);
        if (names.contains(plain)) {
            return true;
        }
        for (int i = 0; i < type.length(); i++) {
            if (".$/:".indexOf(type.charAt(i)) >= 0 && names.contains(plain(type.substring(i + 1)))) {
                return true;
            }
        }
        return false;
    }

    private static String plain(String name) {
        return name.toLowerCase(Locale.ROOT)
                .replaceAll("[^\\p{L}\\p{N}]", "")
                .replaceFirst("(?<=.)(event|message|payload|dto)?(v\\d+)?$", "");
    }

    /** The class of that name that is declared beside the handler's own, if there is one. */
    private Optional<Class<?>> neighbour(String type) {
        return neighbours.size() < MOST_TYPES
                ? neighbours.computeIfAbsent(type, this::load)
                : neighbours.getOrDefault(type, Optional.empty());
    }

    private Optional<Class<?>> load(String type) {
        String own = event.getName();
        String prefix = own.substring(0, own.length() - event.getSimpleName().length());
        String simple = type.substring(Math.max(type.lastIndexOf('.'), type.lastIndexOf('$')) + 1);
        try {
            return Optional.of(Class.forName(prefix + simple, false, event.getClassLoader()));
        } catch (ClassNotFoundException | LinkageError e) {
            return Optional.empty();
        }
    }

    private boolean isOwnByPayload(Delivery delivery) {
        Object value;
        try {
            value = payloads.reader(parameter).apply(delivery);
        } catch (PermanentFailureException e) {
            return false;
        }
        if (value.getClass() != event) {
            // The payload has told the mapper which of the handler's subtypes it is.
            return true;
        }
        Set<?> sent = payloads.propertyNames(delivery.payload());
        Set<?> expected = payloads.propertyNames(payloads.write(value));
        if (!sent.containsAll(expected) && !expected.containsAll(sent)) {
            return false;
        }
        throw new PermanentFailureException("The message's type doesn't name " + event.getSimpleName()
                + ", but its payload could be one. Set types on " + place + " to say which messages it gets.");
    }
}
