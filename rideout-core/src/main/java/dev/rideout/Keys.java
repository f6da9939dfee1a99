package dev.rideout;

import dev.rideout.spi.Settings;
import java.math.BigDecimal;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;

/** Every key of a policy: its default, the values it takes, and what the presets make of it. */
final class Keys {
    static final String NONE = "none";
    static final String UNLIMITED = "unlimited";

    /** What differs for a database, where one failing query says little about the server. */
    static final Map<String, String> DATABASE = Map.of("open-after", "30s", "open-at-failure-rate", NONE);

    private static final int LONGEST_LIST = 100;
    private static final List<String> SHAPES = words(Backoff.Shape.values());
    private static final List<String> JITTERS = words(Backoff.Jitter.values());
    private static final List<String> PRESETS = List.of(NONE, "classic", "classic-ha", "economy");
    private static final Map<String, Key> TABLE = table();

    /** The reader takes a key and a text, and gives the one spelling of that value. */
    private record Key(String byDefault, BinaryOperator<String> reader) {}

    private Keys() {}

    private static Map<String, Key> table() {
        Map<String, Key> keys = new LinkedHashMap<>();
        keys.put("preset", new Key(NONE, (key, text) -> choice(key, text, PRESETS, "")));
        schedule(keys, "", "50ms", "5s", "full");
        keys.put("max-attempts", new Key("3", count(1)));
        keys.put("deadline", new Key("30s", Keys::positive));
        keys.put("attempt-timeout", new Key(NONE, or(NONE, Keys::positive)));
        keys.put("retry-budget", new Key("10%", or(UNLIMITED, percent(0, 1000))));
        schedule(keys, "reconnect.", "25ms", "500ms", "equal");
        keys.put("open-after-failures", new Key("5", count(1)));
        keys.put("open-after", new Key("0s", Keys::duration));
        keys.put("open-at-failure-rate", new Key("50%", or(NONE, percent(1, 100))));
        keys.put("slow-call", new Key(NONE, or(NONE, Keys::positive)));
        keys.put("half-open-after", new Key("1s", Keys::positive));
        keys.put("max-concurrent", new Key(UNLIMITED, or(UNLIMITED, count(1))));
        keys.put("max-waiting", new Key(UNLIMITED, or(UNLIMITED, count(0))));
        keys.put("journal", new Key(NONE, Keys::path));
        return Collections.unmodifiableMap(keys);
    }

    private static void schedule(Map<String, Key> keys, String prefix, String initial, String cap, String jitter) {
        keys.put(prefix + "backoff", new Key("exponential", Keys::backoff));
        keys.put(prefix + "initial-delay", new Key(initial, Keys::duration));
        keys.put(prefix + "multiplier", new Key("2", Keys::multiplier));
        keys.put(prefix + "max-delay", new Key(cap, Keys::duration));
        keys.put(prefix + "jitter", new Key(jitter, (key, text) -> choice(key, text, JITTERS, "")));
    }

    static Map<String, String> preset(String name) {
        return switch (name) {
            case "classic" -> preset("1s", "16s", "5", "40s");
            case "classic-ha" -> preset("500ms", "2s", "10", "25s");
            case "economy" -> preset("2s", "30s", "6", "100s");
            default -> Map.of();
        };
    }

    private static Map<String, String> preset(String initial, String cap, String failures, String deadline) {
        return Map.ofEntries(
                Map.entry("reconnect.backoff", "exponential"),
                Map.entry("reconnect.initial-delay", initial),
                Map.entry("reconnect.multiplier", "2"),
                Map.entry("reconnect.max-delay", cap),
                Map.entry("reconnect.jitter", NONE),
                Map.entry("open-after-failures", failures),
                Map.entry("open-after", "0s"),
                Map.entry("deadline", deadline));
    }

    static Set<String> names() {
        return TABLE.keySet();
    }

    static Map<String, String> defaults() {
        Map<String, String> defaults = new LinkedHashMap<>();
        TABLE.forEach((name, key) -> defaults.put(name, key.byDefault()));
        return defaults;
    }

    /** Checks a setting, and returns its value in the spelling that {@link Policy#settings} shows. */
    static String read(String name, String text) {
        Key key = TABLE.get(name);
        if (key == null) {
            throw Settings.unknown(String.valueOf(name), names());
        }
        if (text == null) {
            throw new IllegalArgumentException("No value for " + name + ": its default is " + key.byDefault());
        }
        String value = text.strip();
        return key.reader().apply(name, name.equals("journal") ? value : value.toLowerCase(Locale.ROOT));
    }

    private static String path(String key, String text) {
        try {
            if (!text.isEmpty() && Path.of(text).getFileName() != null) {
                return text.equalsIgnoreCase(NONE) ? NONE : text;
            }
        } catch (InvalidPathException e) {
            // Refused below.
        }
        throw Settings.invalid(key, text, "the path of a file, or none");
    }

    /** The waits of a backoff that is a list; none for a shape. */
    static List<Duration> waits(String key, String backoff) {
        if (SHAPES.contains(backoff)) {
            return List.of();
        }
        return Arrays.stream(backoff.split(",", -1))
                .map(wait -> Settings.duration(key, wait))
                .toList();
    }

    private static List<String> words(Enum<?>[] constants) {
        return Arrays.stream(constants).map(Settings::word).toList();
    }

    private static String backoff(String key, String text) {
        if (text.chars().noneMatch(Character::isDigit)) {
            return choice(key, text, SHAPES, ", or waits such as 1s,3s,5s");
        }
        if (text.chars().filter(c -> c == ',').count() >= LONGEST_LIST) {
            throw Settings.invalid(key, text, "at most " + LONGEST_LIST + " waits");
        }
        return waits(key, text).stream().map(Settings::text).collect(Collectors.joining(","));
    }

    private static String choice(String key, String text, List<String> valid, String more) {
        if (!valid.contains(text)) {
            throw Settings.invalid(
                    key,
                    text,
                    "one of " + String.join(", ", valid) + more + ". Did you mean " + Settings.nearest(text, valid)
                            + "?");
        }
        return text;
    }

    private static String duration(String key, String text) {
        return Settings.text(Settings.duration(key, text));
    }

    private static String positive(String key, String text) {
        if (Settings.duration(key, text).isZero()) {
            throw Settings.invalid(key, text, "a duration above zero, such as 1s");
        }
        return duration(key, text);
    }

    private static String multiplier(String key, String text) {
        if (!text.matches("\\d{1,20}(\\.\\d{1,20})?(e\\d{1,3})?")
                || Double.parseDouble(text) < 1
                || Double.isInfinite(Double.parseDouble(text))) {
            throw Settings.invalid(key, text, "a number of at least 1, such as 1.5");
        }
        return Double.toString(Double.parseDouble(text)).replaceFirst("\\.0$", "");
    }

    private static BinaryOperator<String> count(int least) {
        return (key, text) -> {
            long value = text.matches("\\d{1,10}") ? Long.parseLong(text) : -1;
            if (value < least || value > Integer.MAX_VALUE) {
                throw Settings.invalid(key, text, "a whole number from " + least + " to " + Integer.MAX_VALUE);
            }
            return Long.toString(value);
        };
    }

    private static BinaryOperator<String> percent(int least, int most) {
        return (key, text) -> {
            double value = text.matches("\\d{1,4}(\\.\\d{1,20})?%") ? Double.parseDouble(text.replace("%", "")) : -1;
            if (value < least || value > most) {
                throw Settings.invalid(key, text, "a share from " + least + "% to " + most + "%");
            }
            return BigDecimal.valueOf(value).stripTrailingZeros().toPlainString() + "%";
        };
    }

    private static BinaryOperator<String> or(String word, BinaryOperator<String> reader) {
        return (key, text) -> {
            try {
                return text.equals(word) ? word : reader.apply(key, text);
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException(e.getMessage() + ", or " + word, e);
            }
        };
    }
}
