package dev.rideout.jdbc.endpoint;

import dev.rideout.AlertWebhook;
import dev.rideout.JmxCircuits;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Route;
import dev.rideout.spi.Settings;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The settings of a database: a policy's keys, and the driver's own.
 *
 * @param replayLimit the bytes that one transaction's record may take
 */
public record Options(
        Policy policy,
        GuardMode guard,
        String guardSchema,
        long replayLimit,
        Set<String> statelessRoutines,
        Route.Wanted role,
        Duration stallAfter,
        List<String> replicas,
        Duration maxReplicaLag,
        List<Listener> listeners) {
    private static final Map<String, String> DEFAULTS = Map.ofEntries(
            Map.entry("guard", "auto"),
            Map.entry("guard-schema", Guard.DEFAULT_SCHEMA),
            Map.entry("replay-limit", "16MB"),
            Map.entry("stateless-routines", ""),
            Map.entry("role", "auto"),
            Map.entry("stall-after", "2s"),
            Map.entry("replicas", ""),
            Map.entry("max-replica-lag", "10s"),
            Map.entry("alert-webhook", ""),
            Map.entry("jmx", "false"));

    private static final Pattern HOST = Pattern.compile("([\\w.-]+|\\[[\\w:.%]+])(?::(\\d{1,5}))?");
    private static final Duration SHORTEST = Duration.ofMillis(400);
    private static final int HIGHEST_PORT = 65_535;
    private static final int MAX_REPLICAS = 32;

    private static final Pattern SIZE = Pattern.compile("(\\d{1,9}) ?([kmg]?)b?", Pattern.CASE_INSENSITIVE);
    private static final long LARGEST_REPLAY_LIMIT = 1L << 30;

    /** Reads settings over a base policy. An unknown key or a bad value is an {@link IllegalArgumentException}. */
    public static Options of(Policy base, Map<String, String> settings) {
        Map<String, String> own = new HashMap<>(DEFAULTS);
        Map<String, String> policy = new HashMap<>();
        settings.forEach((key, value) -> {
            if (DEFAULTS.containsKey(key)) {
                own.put(key, value.strip());
            } else if (Policy.keys().contains(key)) {
                policy.put(key, value);
            } else {
                throw Settings.unknown(key, keys());
            }
        });
        return new Options(
                base.with(policy).forDatabase(),
                guard(own.getOrDefault("guard", "")),
                schemaName(own.getOrDefault("guard-schema", "")),
                size(own.getOrDefault("replay-limit", "")),
                names(own.getOrDefault("stateless-routines", "")),
                role(own.getOrDefault("role", "")),
                duration("stall-after", own),
                hosts(own.getOrDefault("replicas", "")),
                duration("max-replica-lag", own),
                listeners(own.getOrDefault("alert-webhook", ""), own.getOrDefault("jmx", "")));
    }

    /** Every key: a policy's, and the driver's own. */
    public static Set<String> keys() {
        Set<String> keys = new TreeSet<>(Policy.keys());
        keys.addAll(DEFAULTS.keySet());
        return keys;
    }

    /** The same, for one of its replicas. */
    Options forReplica() {
        return new Options(
                policy,
                guard == GuardMode.OFF ? guard : GuardMode.EXISTING,
                guardSchema,
                replayLimit,
                statelessRoutines,
                Route.Wanted.ANY,
                stallAfter,
                List.of(),
                maxReplicaLag,
                List.of());
    }

    private static List<Listener> listeners(String webhook, String jmx) {
        List<Listener> listeners = new ArrayList<>();
        if (!webhook.isEmpty()) {
            try {
                listeners.add(AlertWebhook.to(URI.create(webhook)));
            } catch (IllegalArgumentException e) {
                // The URL may hold a token, so neither it nor the parser's message is shown.
                throw new IllegalArgumentException(
                        "alert-webhook must be an http or https URL, with no user or password");
            }
        }
        if (jmx.equalsIgnoreCase("true")) {
            listeners.add(new JmxCircuits());
        } else if (!jmx.equalsIgnoreCase("false")) {
            throw Settings.invalid("jmx", jmx, "true or false");
        }
        return List.copyOf(listeners);
    }

    private static Route.Wanted role(String text) {
        return Arrays.stream(Route.Wanted.values())
                .filter(role -> role.name().equalsIgnoreCase(text))
                .findAny()
                .orElseThrow(() -> Settings.invalid("role", text, "auto, primary or any"));
    }

    private static Duration duration(String key, Map<String, String> settings) {
        String text = settings.getOrDefault(key, "");
        Duration duration = Settings.duration(key, text);
        if (duration.compareTo(SHORTEST) < 0) {
            throw Settings.invalid(key, text, "at least " + Settings.text(SHORTEST));
        }
        return duration;
    }

    private static List<String> hosts(String list) {
        List<String> hosts = Arrays.stream(list.split(","))
                .map(String::strip)
                .filter(host -> !host.isEmpty())
                .toList();
        if (hosts.size() > MAX_REPLICAS || !hosts.stream().allMatch(Options::isHost)) {
            // Someone may have put a whole URL here, password and all, so the value isn't quoted.
            throw new IllegalArgumentException(
                    "replicas must be up to " + MAX_REPLICAS + " of host or host:port, separated by commas");
        }
        return hosts;
    }

    private static boolean isHost(String text) {
        Matcher host = HOST.matcher(text);
        return host.matches() && (host.group(2) == null || Integer.parseInt(host.group(2)) <= HIGHEST_PORT);
    }

    private static GuardMode guard(String text) {
        if (text.equalsIgnoreCase("false")) {
            // That is how YAML reads a bare "off".
            return GuardMode.OFF;
        }
        return Arrays.stream(GuardMode.values())
                .filter(mode -> mode.name().equalsIgnoreCase(text))
                .findAny()
                .orElseThrow(() -> Settings.invalid("guard", text, "auto, required, existing or off"));
    }

    /** The name goes into SQL, so nothing but a plain name passes. */
    public static String schemaName(String text) {
        if (!text.matches("[a-z_][a-z0-9_]{0,62}")) {
            throw Settings.invalid("guard-schema", text, "up to 63 lower-case letters, digits and underscores");
        }
        return text;
    }

    private static long size(String text) {
        Matcher size = SIZE.matcher(text);
        if (size.matches()) {
            String unit = size.group(2).toLowerCase(Locale.ROOT);
            long bytes = Long.parseLong(size.group(1)) << (unit.isEmpty() ? 0 : 10 * ("kmg".indexOf(unit) + 1));
            if (bytes <= LARGEST_REPLAY_LIMIT) {
                return bytes;
            }
        }
        throw Settings.invalid("replay-limit", text, "a size up to 1GB, such as 512KB or 16MB");
    }

    /** Routines are known by their bare names, so a schema in front of one is dropped. */
    private static Set<String> names(String list) {
        return Arrays.stream(list.toLowerCase(Locale.ROOT).split(","))
                .map(name -> name.substring(name.lastIndexOf('.') + 1).strip())
                .filter(name -> !name.isEmpty())
                .collect(Collectors.toUnmodifiableSet());
    }
}
