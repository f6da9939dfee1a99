package dev.rideout.kafka;

import static dev.rideout.kafka.SettingsCheck.bad;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The user's settings over ours. A config provider's placeholders stay, so that each new client reads them afresh. */
final class ClientSettings {
    private static final String PLUGIN = "plugin.";
    private static final String SERVERS = "bootstrap.servers";
    private static final String DELIVERY_TIMEOUT = "delivery.timeout.ms";
    private static final String REQUEST_TIMEOUT = "request.timeout.ms";
    private static final long DEFAULT_TIMEOUT_MILLIS = 10_000;
    private static final Pattern ADDRESS = Pattern.compile("(?:[\\w.-]+://)?\\[?([\\w.%:-]+)]?:(\\d{1,5})");

    private static final Map<String, String> DEFAULTS = Map.ofEntries(
            // A key has one message in flight, so every wait slows it. Batches form while a request is under way.
            Map.entry("linger.ms", "0"),
            Map.entry("batch.size", "65536"),
            Map.entry("max.in.flight.requests.per.connection", "2"),
            Map.entry("reconnect.backoff.max.ms", "400"),
            Map.entry("retry.backoff.ms", "50"),
            Map.entry("retry.backoff.max.ms", "400"),
            Map.entry("socket.connection.setup.timeout.ms", "5000"),
            Map.entry("socket.connection.setup.timeout.max.ms", "5000"),
            // For this long the producer goes on asking for a missing topic, and logs each answer.
            Map.entry("metadata.max.idle.ms", "10000"),
            // Starting over forgets every topic. A client that has lost its brokers is replaced instead.
            Map.entry("metadata.recovery.strategy", "none"),
            Map.entry("enable.metrics.push", "false"));

    private final Map<String, Object> given;
    private final Map<String, Object> parsed;
    private final List<InetSocketAddress> servers;
    private final Duration timeout;

    private ClientSettings(Map<String, Object> given, Map<String, Object> parsed, Duration timeout) {
        this.given = given;
        this.parsed = parsed;
        this.timeout = timeout;
        if (!(parsed.get(SERVERS) instanceof List<?> list) || list.isEmpty()) {
            throw bad(SERVERS, "is missing");
        }
        servers = list.stream().map(ClientSettings::address).toList();
    }

    /** Refuses unknown names, and takes the prefix off a plug-in's. */
    static Map<String, Object> named(Map<String, ?> settings, Set<String> known) {
        Map<String, Object> given = new HashMap<>();
        settings.forEach((key, value) -> {
            String name = key.startsWith(PLUGIN) ? key.substring(PLUGIN.length()) : key;
            if (key.startsWith(PLUGIN) && known.contains(name)) {
                throw bad(key, "is the client's own: leave out the prefix");
            }
            if (!key.startsWith(PLUGIN) && !known.contains(key) && !key.startsWith("config.providers")) {
                throw bad(key, "is unknown. If a plug-in reads it, write " + PLUGIN + " before it");
            }
            if (value == null) {
                throw bad(key, "has no value");
            }
            // Kafka reads any setting from text, but refuses a number where it wants text, as in acks: -1.
            given.put(name, value instanceof Number || value instanceof Boolean ? value.toString() : value);
        });
        if (given.get("config.providers") instanceof List<?> names) {
            given.put(
                    "config.providers",
                    String.join(",", names.stream().map(String::valueOf).toList()));
        }
        return given;
    }

    static ClientSettings of(Map<String, ?> settings) {
        return ofNamed(named(settings, ProducerConfig.configNames()));
    }

    static ClientSettings ofNamed(Map<String, Object> given) {
        Map<String, Object> parsed = SettingsCheck.each(given);
        long least = number(parsed, "linger.ms", 0) + number(parsed, REQUEST_TIMEOUT, 1);
        long timeout = number(parsed, DELIVERY_TIMEOUT, Math.max(DEFAULT_TIMEOUT_MILLIS, least));
        if (timeout < least) {
            throw bad(DELIVERY_TIMEOUT, "must be at least linger.ms plus " + REQUEST_TIMEOUT);
        }
        ClientSettings checked = new ClientSettings(given, parsed, Duration.ofMillis(timeout));
        SettingsCheck.together(checked.forProducer());
        return checked;
    }

    private static long number(Map<String, Object> parsed, String key, long otherwise) {
        return parsed.get(key) instanceof Number number ? number.longValue() : otherwise;
    }

    private static InetSocketAddress address(Object entry) {
        Matcher parts = ADDRESS.matcher(entry.toString());
        int port = parts.matches() ? Integer.parseInt(parts.group(2)) : 0;
        if (port < 1 || port > 65_535) {
            throw bad(SERVERS, "must be a list of host:port");
        }
        return InetSocketAddress.createUnresolved(parts.group(1), port);
    }

    ClientSettings withTimeout(Duration attemptTimeout) {
        return new ClientSettings(given, parsed, attemptTimeout);
    }

    /** Each record travels alone, so that a refusal is about that record. */
    ClientSettings unbatched() {
        Map<String, Object> alone = new HashMap<>(given);
        alone.put("batch.size", "0");
        return new ClientSettings(alone, parsed, timeout);
    }

    /** How long an attempt may take. */
    Duration timeout() {
        return timeout;
    }

    int timeoutMillis() {
        return (int) Math.min(timeout.toMillis(), Integer.MAX_VALUE);
    }

    /** The bootstrap servers, unresolved. */
    List<InetSocketAddress> servers() {
        return servers;
    }

    Map<String, Object> forProducer() {
        Map<String, Object> all = new HashMap<>(DEFAULTS);
        all.putAll(given);
        long linger = number(parsed, "linger.ms", 0);
        // Half, so that the producer can try once more on a new connection.
        long request = number(parsed, REQUEST_TIMEOUT, Math.max(1, (timeoutMillis() - linger) / 2));
        all.put(REQUEST_TIMEOUT, (int) request);
        all.put(DELIVERY_TIMEOUT, (int) Math.min(Math.max(timeoutMillis(), linger + request), Integer.MAX_VALUE));
        all.put("acks", "all");
        all.put("max.block.ms", "0");
        all.put("key.serializer", ByteArraySerializer.class);
        all.put("value.serializer", ByteArraySerializer.class);
        return all;
    }

    Map<String, Object> forAdmin() {
        Set<String> producerOnly = new HashSet<>(ProducerConfig.configNames());
        producerOnly.removeAll(AdminClientConfig.configNames());
        Map<String, Object> all = forProducer();
        all.put("default.api.timeout.ms", all.get(DELIVERY_TIMEOUT));
        all.keySet().removeAll(producerOnly);
        // The producer's retries=0 must not make a look-up give up at the first dropped connection.
        all.remove("retries");
        return all;
    }
}
