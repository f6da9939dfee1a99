package dev.rideout.kafka;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;

/**
 * Finds what is wrong with a client's settings, without a network. Kafka's own exceptions quote values, so none of
 * them becomes a cause.
 */
final class SettingsCheck {
    private static final String IN_FLIGHT = "max.in.flight.requests.per.connection";
    private static final String BYTES = "a message's key and payload are sent as they are";
    private static final String BY_KEY = "a key must stay on one partition to stay in order";
    private static final String NO_TRANSACTIONS = "each message is acknowledged by itself, in no transaction";
    private static final Map<String, String> REFUSED = Map.of(
            "key.serializer", BYTES,
            "value.serializer", BYTES,
            "partitioner.class", BY_KEY,
            "transactional.id", NO_TRANSACTIONS,
            "max.block.ms", "sending never blocks. Set delivery.timeout.ms to limit an attempt");

    private SettingsCheck() {}

    /** Checks each setting by itself, and returns the values of the producer's own, parsed. */
    static Map<String, Object> each(Map<String, Object> given) {
        Map<String, Object> parsed = each(given, ProducerConfig.configDef(), REFUSED);
        if (!Set.of("all", "-1").contains(parsed.getOrDefault("acks", "all").toString())) {
            throw bad("acks", "must be all: with less, a message that was reported delivered can be lost");
        }
        if (parsed.getOrDefault("partitioner.ignore.keys", false).equals(true)) {
            throw bad("partitioner.ignore.keys", "must be false: " + BY_KEY);
        }
        // Clients before 4.0 would turn idempotence off instead, and their own retries would then double records.
        if ((Integer) parsed.getOrDefault(IN_FLIGHT, 1) > 5
                && parsed.getOrDefault("enable.idempotence", true).equals(true)
                && !parsed.getOrDefault("retries", 1).equals(0)) {
            throw bad(IN_FLIGHT, "must be at most 5: with more, the broker can't drop a record that was sent twice");
        }
        return parsed;
    }

    /** @param refused the reason for each key that can't be set */
    static Map<String, Object> each(Map<String, Object> given, ConfigDef client, Map<String, String> refused) {
        Map<String, Object> parsed = new HashMap<>();
        Map<String, ConfigDef.ConfigKey> known = client.configKeys();
        resolve(given).forEach((key, value) -> {
            if (refused.containsKey(key)) {
                throw bad(key, "can't be set: " + refused.get(key));
            }
            ConfigDef.ConfigKey definition = known.get(key);
            if (definition != null) {
                parsed.put(key, parse(definition, value));
            }
        });
        return parsed;
    }

    private static Map<String, Object> resolve(Map<String, Object> given) {
        try {
            return new AbstractConfig(new ConfigDef(), given, false).originals();
        } catch (RuntimeException e) {
            throw bad("config.providers", "names a provider that can't be loaded, or can't read what it is asked for");
        }
    }

    private static Object parse(ConfigDef.ConfigKey definition, Object value) {
        Object parsed;
        try {
            parsed = ConfigDef.parseType(definition.name, value, definition.type);
        } catch (ConfigException e) {
            throw bad(
                    definition.name,
                    switch (definition.type) {
                        case CLASS -> "must name a class on the class path";
                        case BOOLEAN -> "must be true or false";
                        case SHORT, INT, LONG -> "must be a whole number of type " + definition.type;
                        default -> "must be of type " + definition.type;
                    });
        }
        try {
            if (definition.validator != null) {
                definition.validator.ensureValid(definition.name, parsed);
            }
        } catch (ConfigException e) {
            throw bad(definition.name, "has a value that Kafka doesn't allow. Allowed: " + definition.validator);
        }
        return parsed;
    }

    /** Checks that settings, each of which has passed, fit together, and that the login and the TLS files load. */
    static void together(Map<String, Object> producer) {
        ProducerConfig config;
        try {
            config = new ProducerConfig(producer);
        } catch (ConfigException e) {
            throw misfit(e);
        }
        String protocol = config.getString("security.protocol").toUpperCase(Locale.ROOT);
        if (protocol.startsWith("SASL")) {
            try {
                JaasContext.loadClientContext(config.values());
            } catch (RuntimeException e) {
                throw bad("sasl.jaas.config", "is missing, or isn't of the form: LoginModule required name=\"value\";");
            }
        }
        if (protocol.endsWith("SSL") && config.getClass("ssl.engine.factory.class") == null) {
            Map<String, Object> trustOnly = new HashMap<>(config.values());
            trustOnly.keySet().removeIf(key -> key.matches("ssl\\.(key\\.password|keystore\\.(?!type).*)"));
            loadTls(trustOnly, "ssl.truststore.location");
            loadTls(config.values(), "ssl.keystore.location");
        }
    }

    private static void loadTls(Map<String, ?> values, String key) {
        try (DefaultSslEngineFactory factory = new DefaultSslEngineFactory()) {
            factory.configure(values);
        } catch (RuntimeException e) {
            throw bad(key, "or an ssl. setting that goes with it is wrong: check the file, its type and its password");
        }
    }

    /** Once each setting has passed, only rules between them can fail, whose messages name keys and no secret. */
    static IllegalArgumentException misfit(ConfigException failure) {
        return new IllegalArgumentException("The Kafka settings don't fit together: " + failure.getMessage());
    }

    static IllegalArgumentException bad(String key, String complaint) {
        // A mistyped line such as "password=secret" arrives as a key.
        String shown = key.replaceFirst("(?s)[^\\w.-].*", "...");
        return new IllegalArgumentException("The Kafka setting " + shown + " " + complaint);
    }
}
