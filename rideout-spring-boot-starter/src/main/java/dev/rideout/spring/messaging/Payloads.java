package dev.rideout.spring.messaging;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Job;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.PermanentFailureException;
import java.io.IOException;
import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;

/** Turns objects into payloads and back, with the application's mapper. */
final class Payloads {
    private interface Json {
        byte[] write(Object value) throws IOException;

        @Nullable
        Object read(byte[] bytes, Type type) throws IOException;
    }

    private final ApplicationContext context;
    private volatile @Nullable Json json;

    Payloads(ApplicationContext context) {
        this.context = context;
    }

    static boolean passes(Type type) {
        return type.equals(String.class) || type.equals(byte[].class);
    }

    byte[] write(Object payload) {
        if (payload instanceof byte[] bytes) {
            return bytes;
        }
        if (payload instanceof String text) {
            return text.getBytes(StandardCharsets.UTF_8);
        }
        if (payload instanceof Message || payload instanceof Job) {
            throw new IllegalArgumentException("A Message or a Job is no payload: pass it as the only argument.");
        }
        try {
            return json().write(payload);
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "A " + payload.getClass().getName() + " can't be written as JSON. Nothing was written.", e);
        }
    }

    /** Fails now if the type needs a mapper and there is none. */
    Function<Delivery, Object> reader(Type type) {
        if (passes(type)) {
            return type.equals(String.class) ? Delivery::text : Delivery::payload;
        }
        Json mapper = json();
        return delivery -> {
            Object value;
            try {
                value = mapper.read(delivery.payload(), type);
            } catch (IOException | RuntimeException e) {
                // No cause, since a mapper's messages quote the payload.
                throw unreadable(type, e.getClass().getSimpleName());
            }
            if (value == null) {
                throw unreadable(type, "it is null");
            }
            return value;
        };
    }

    /** The names of a JSON object's properties. Any other value has none. */
    Set<?> propertyNames(byte[] payload) {
        try {
            return json().read(payload, Map.class) instanceof Map<?, ?> object ? object.keySet() : Set.of();
        } catch (IOException | RuntimeException e) {
            return Set.of();
        }
    }

    private static PermanentFailureException unreadable(Type type, String why) {
        return new PermanentFailureException("The payload can't be read as " + type.getTypeName() + ": " + why);
    }

    private Json json() {
        Json found = json;
        if (found == null) {
            found = find();
            json = found;
        }
        return found;
    }

    // Either Jackson may be there only for some library's sake, so a bean counts for more than the class path.
    private Json find() {
        boolean three = ClassUtils.isPresent("tools.jackson.databind.ObjectMapper", context.getClassLoader());
        boolean two = ClassUtils.isPresent("com.fasterxml.jackson.databind.ObjectMapper", context.getClassLoader());
        if (three && (Jackson3.hasBean(context) || !two || !Jackson2.hasBean(context))) {
            return new Jackson3(context);
        }
        if (two) {
            return new Jackson2(context);
        }
        throw new IllegalArgumentException("A payload other than a String or a byte[] needs Jackson. Add"
                + " spring-boot-starter-jackson, or spring-boot-starter-json on Boot 3.");
    }

    private static final class Jackson3 implements Json {
        private final tools.jackson.databind.ObjectMapper mapper;

        // A JsonMapper, since Boot's mappers for XML and CBOR are ObjectMappers too.
        Jackson3(ApplicationContext context) {
            mapper = context.getBeanProvider(tools.jackson.databind.json.JsonMapper.class)
                    .getIfAvailable(() -> tools.jackson.databind.json.JsonMapper.builder()
                            .findAndAddModules()
                            .build());
        }

        static boolean hasBean(ApplicationContext context) {
            return context.getBeanProvider(tools.jackson.databind.json.JsonMapper.class)
                            .getIfAvailable()
                    != null;
        }

        @Override
        public byte[] write(Object value) throws IOException {
            try {
                return mapper.writeValueAsBytes(value);
            } catch (RuntimeException e) {
                throw new IOException(e);
            }
        }

        @Override
        public @Nullable Object read(byte[] bytes, Type type) {
            return mapper.readValue(bytes, mapper.constructType(type));
        }
    }

    private static final class Jackson2 implements Json {
        private final com.fasterxml.jackson.databind.ObjectMapper mapper;

        // Like Boot's mapper and Jackson 3, it lets a producer add a property.
        Jackson2(ApplicationContext context) {
            mapper = context.getBeanProvider(com.fasterxml.jackson.databind.ObjectMapper.class)
                    .getIfAvailable(() -> new com.fasterxml.jackson.databind.ObjectMapper()
                            .disable(com.fasterxml.jackson.databind.DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                            .findAndRegisterModules());
        }

        static boolean hasBean(ApplicationContext context) {
            return context.getBeanProvider(com.fasterxml.jackson.databind.ObjectMapper.class)
                            .getIfAvailable()
                    != null;
        }

        @Override
        public byte[] write(Object value) throws IOException {
            return mapper.writeValueAsBytes(value);
        }

        @Override
        public @Nullable Object read(byte[] bytes, Type type) throws IOException {
            return mapper.readValue(bytes, mapper.constructType(type));
        }
    }
}
