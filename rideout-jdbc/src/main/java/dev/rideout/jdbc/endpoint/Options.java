package dev.rideout.jdbc.endpoint;

import dev.rideout.Policy;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.spi.Settings;
import java.util.Arrays;
import java.util.HashMap;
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
        Policy policy, boolean guardRequired, String guardSchema, long replayLimit, Set<String> statelessRoutines) {
    private static final Map<String, String> DEFAULTS = Map.of(
            "guard", "auto", "guard-schema", Guard.DEFAULT_SCHEMA, "replay-limit", "16MB", "stateless-routines", "");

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
                Set<String> valid = new TreeSet<>(Policy.keys());
                valid.addAll(DEFAULTS.keySet());
                throw Settings.unknown(key, valid);
            }
        });
        return new Options(
                base.with(policy).forDatabase(),
                guardRequired(own.getOrDefault("guard", "")),
                schemaName(own.getOrDefault("guard-schema", "")),
                size(own.getOrDefault("replay-limit", "")),
                names(own.getOrDefault("stateless-routines", "")));
    }

    private static boolean guardRequired(String text) {
        if (!text.equalsIgnoreCase("auto") && !text.equalsIgnoreCase("required")) {
            throw Settings.invalid("guard", text, "auto or required");
        }
        return text.equalsIgnoreCase("required");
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
