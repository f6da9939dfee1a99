package dev.rideout;

import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** The value in force for each of a policy's keys, read as its type. {@link Keys#read} has checked every text. */
final class Values {
    private final Map<String, String> given;
    private final Map<String, String> preset;
    private final Map<String, String> settings = Keys.defaults();

    Values(Map<String, String> given, boolean database) {
        this.given = given;
        preset = Keys.preset(given.getOrDefault("preset", Keys.NONE));
        if (database) {
            settings.putAll(Keys.DATABASE);
        }
        settings.putAll(preset);
        settings.putAll(given);
        raiseCap("");
        raiseCap("reconnect.");
    }

    /** A cap that the user never gave must not shorten a wait that they did give. */
    private void raiseCap(String prefix) {
        List<Duration> waits = waits(prefix);
        Duration longest = waits.isEmpty() ? duration(prefix + "initial-delay") : Collections.max(waits);
        String cap = prefix + "max-delay";
        if (!given.containsKey(cap) && longest.compareTo(duration(cap)) > 0) {
            settings.put(cap, Settings.text(longest));
        }
    }

    Map<String, String> all() {
        return Collections.unmodifiableMap(settings);
    }

    boolean isSet(String key) {
        return given.containsKey(key) || preset.containsKey(key);
    }

    Backoff schedule(String prefix) {
        List<Duration> waits = waits(prefix);
        return new Backoff(
                waits.isEmpty() ? Backoff.Shape.valueOf(constant(prefix + "backoff")) : Backoff.Shape.FIXED,
                waits,
                duration(prefix + "initial-delay"),
                Double.parseDouble(text(prefix + "multiplier")),
                duration(prefix + "max-delay"),
                Backoff.Jitter.valueOf(constant(prefix + "jitter")));
    }

    String text(String key) {
        return Objects.requireNonNull(settings.get(key));
    }

    int number(String key) {
        return Integer.parseInt(text(key));
    }

    Duration duration(String key) {
        return Settings.duration(key, text(key));
    }

    Optional<Duration> timeLimit(String key) {
        return limit(key).map(text -> Settings.duration(key, text));
    }

    OptionalInt count(String key) {
        return limit(key).stream().mapToInt(Integer::parseInt).findAny();
    }

    OptionalDouble share(String key) {
        return limit(key).stream()
                .mapToDouble(text -> Double.parseDouble(text.replace("%", "")) / 100)
                .findAny();
    }

    private List<Duration> waits(String prefix) {
        return Keys.waits(prefix + "backoff", text(prefix + "backoff"));
    }

    private String constant(String key) {
        return text(key).toUpperCase(Locale.ROOT);
    }

    private Optional<String> limit(String key) {
        return Optional.of(text(key)).filter(text -> !text.equals(Keys.NONE) && !text.equals(Keys.UNLIMITED));
    }
}
