package dev.rideout.spring.messaging;

import dev.rideout.spring.setup.Sections;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.context.ApplicationContext;
import org.springframework.util.StringUtils;
import org.springframework.util.unit.DataSize;

/** Reads {@code spring.kafka} as Boot does, but without Spring Kafka, and leaves out what would break a guarantee. */
final class KafkaSettings {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaSettings.class);
    private static final String ROOT = "spring.kafka";
    private static final String PLUGIN = "plugin.";
    private static final String SERVERS = "bootstrap.servers";

    /** Meant for Spring's own clients. */
    private static final Set<String> LEFT_OUT = Set.of(
            "acks",
            "key.serializer",
            "value.serializer",
            "transactional.id",
            "transaction.id.prefix",
            "partitioner.class",
            "partitioner.ignore.keys",
            "max.block.ms",
            "key.deserializer",
            "value.deserializer",
            "group.id",
            "enable.auto.commit",
            "auto.commit.interval",
            "auto.commit.interval.ms",
            "isolation.level");

    /** Boot's keys that are Kafka's, with dashes for dots. */
    private static final List<String> PLAIN = List.of(
            "client-id",
            "security.protocol",
            "compression-type",
            "retries",
            "auto-offset-reset",
            "max-poll-records",
            "acks",
            "key-serializer",
            "value-serializer",
            "transaction-id-prefix",
            "key-deserializer",
            "value-deserializer",
            "group-id",
            "enable-auto-commit",
            "auto-commit-interval",
            "isolation-level");

    private static final Map<String, String> SIZES =
            Map.of("batch-size", "batch.size", "buffer-memory", "buffer.memory", "fetch-min-size", "fetch.min.bytes");
    private static final Map<String, String> TIMES = Map.of(
            "fetch-max-wait", "fetch.max.wait.ms",
            "heartbeat-interval", "heartbeat.interval.ms",
            "max-poll-interval", "max.poll.interval.ms");
    private static final String[] SSL = {
        "bundle",
        "protocol",
        "key-password",
        "key-store-certificate-chain",
        "key-store-key",
        "key-store-location",
        "key-store-password",
        "key-store-type",
        "trust-store-certificates",
        "trust-store-location",
        "trust-store-password",
        "trust-store-type"
    };

    private final ApplicationContext context;
    private final Binder binder;

    KafkaSettings(ApplicationContext context) {
        this.context = context;
        binder = Binder.get(context.getEnvironment());
    }

    Map<String, Object> forProducer(String name, Map<String, String> own) {
        Map<String, Object> all = forClient("producer", name);
        all.keySet()
                .removeIf(key -> ConsumerConfig.configNames().contains(key)
                        && !ProducerConfig.configNames().contains(key));
        all.putAll(own);
        return all;
    }

    Map<String, Object> forConsumer(String name, Map<String, String> own) {
        Map<String, Object> all = forClient("consumer", name);
        all.putAll(own);
        return all;
    }

    private Map<String, Object> forClient(String role, String name) {
        Map<String, Object> given = new TreeMap<>(Map.of(SERVERS, "localhost:9092"));
        readJaas(given);
        read(ROOT, given);
        read(ROOT + "." + role, given);
        ServiceConnection.find(context, "KafkaConnectionDetails").ifPresent(details -> {
            ServiceConnection client =
                    details.parts("get" + StringUtils.capitalize(role)).get(0);
            client.get("getBootstrapServers", List.class).ifPresent(servers -> given.put(SERVERS, servers));
            client.get("getSecurityProtocol", String.class).ifPresent(it -> given.put("security.protocol", it));
            client.get("getSslBundle", SslBundle.class).ifPresent(bundle -> use(bundle, given));
        });
        List<String> leftOut =
                given.keySet().stream().filter(LEFT_OUT::contains).toList();
        if (!leftOut.isEmpty()) {
            LOG.info("The Kafka {} {} keeps its own {}, whatever spring.kafka says", role, name, leftOut);
            given.keySet().removeAll(LEFT_OUT);
        }
        // Two clients with one id would collide in JMX.
        given.computeIfPresent("client.id", (key, id) -> id + "-" + name);
        Map<String, Object> all = new HashMap<>();
        given.forEach((key, value) -> all.put(isKafkas(key) ? key : PLUGIN + key, value));
        return all;
    }

    private static boolean isKafkas(String key) {
        return ProducerConfig.configNames().contains(key)
                || ConsumerConfig.configNames().contains(key)
                || key.startsWith("config.providers");
    }

    private void read(String prefix, Map<String, Object> into) {
        binder.bind(prefix + ".bootstrap-servers", Bindable.listOf(String.class))
                .ifBound(servers -> into.put(SERVERS, String.join(",", servers)));
        for (String key : PLAIN) {
            binder.bind(prefix + "." + key, String.class).ifBound(text -> into.put(key.replace('-', '.'), text));
        }
        SIZES.forEach((key, kafkas) ->
                binder.bind(prefix + "." + key, DataSize.class).ifBound(size -> into.put(kafkas, size.toBytes())));
        TIMES.forEach((key, kafkas) ->
                binder.bind(prefix + "." + key, Duration.class).ifBound(time -> into.put(kafkas, time.toMillis())));
        // Read for its check alone: a misspelt key here would mean plain text.
        new Sections(context.getEnvironment()).settings(prefix + ".security", Set.of("protocol"));
        readSsl(new Section(context.getEnvironment(), prefix + ".ssl", SSL), into);
        into.putAll(Section.map(context.getEnvironment(), prefix + ".properties"));
    }

    private void readSsl(Section ssl, Map<String, Object> into) {
        Optional<SslBundle> bundle = Brokers.bundle(context, ssl);
        if (bundle.isPresent()) {
            use(bundle.get(), into);
            return;
        }
        ssl.values().forEach((key, text) -> {
            if (!key.equals("bundle")) {
                String kafkas = "ssl." + key.replace("-store", "store").replace('-', '.');
                into.put(kafkas, key.endsWith("location") ? file(ssl, key, text) : text);
            }
        });
    }

    private String file(Section ssl, String key, String location) {
        try {
            return context.getResource(location).getFile().getAbsolutePath();
        } catch (IOException e) {
            throw ssl.bad(key, "Kafka needs a file, as in file:/etc/kafka/store.p12. An SSL bundle can read a jar.");
        }
    }

    private static void use(SslBundle bundle, Map<String, Object> into) {
        into.put("ssl.engine.factory.class", BundleSslEngineFactory.class);
        into.put(BundleSslEngineFactory.BUNDLE, bundle);
    }

    private void readJaas(Map<String, Object> into) {
        Section jaas = new Section(
                context.getEnvironment(), ROOT + ".jaas", "enabled", "login-module", "control-flag", "options.*");
        // As in Spring Kafka, the JVM's own login file comes first.
        if (!jaas.flag("enabled", false) || System.getProperty("java.security.auth.login.config") != null) {
            return;
        }
        StringBuilder login = new StringBuilder(
                        jaas.text("login-module").orElse("com.sun.security.auth.module.Krb5LoginModule"))
                .append(' ')
                .append(jaas.choice("control-flag", "required", "requisite", "sufficient", "optional"));
        jaas.map("options")
                .forEach((key, value) ->
                        login.append(' ').append(quoted(key)).append('=').append(quoted(value)));
        into.put("sasl.jaas.config", login + ";");
    }

    private static String quoted(String text) {
        return '"'
                + text.replace("\\", "\\\\")
                        .replace("\"", "\\\"")
                        .replace("\n", "\\n")
                        .replace("\r", "\\r")
                + '"';
    }
}
