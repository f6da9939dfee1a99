package dev.rideout.cli.explain;

import static dev.rideout.cli.command.Terminal.count;

import dev.rideout.Policy;
import dev.rideout.cli.command.Secrets;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * A policy with its schedules worked out, which every rendering reads.
 *
 * @param settings the values in force, free of secrets
 */
record Explanation(
        Source source,
        Policy policy,
        Map<String, String> settings,
        DriverKeys driver,
        Schedule retries,
        Schedule probes) {
    private static final String HIDDEN = "(hidden)";

    static Explanation of(Source source) {
        Map<String, String> given = source.checked();
        given.computeIfPresent(DriverKeys.WEBHOOK, (key, url) -> url.isBlank() ? "" : HIDDEN);
        var known = new LinkedHashMap<>(given);
        known.remove(DriverKeys.WEBHOOK);
        Policy policy = source.policy(known);
        var settings = new LinkedHashMap<>(policy.settings());
        // What is left are the driver's own keys.
        given.forEach(settings::putIfAbsent);
        // Two values are free text, and take in whatever follows a mistyped separator.
        settings.replaceAll((key, value) -> Secrets.in(List.of(value))
                .hide(value)
                .replaceFirst("(?is)(" + DriverKeys.WEBHOOK + "=).*", "$1" + HIDDEN));
        return new Explanation(
                source, policy, settings, new DriverKeys(given), Schedule.ofRetries(policy), Schedule.ofProbes(policy));
    }

    Subject subject() {
        return source.subject();
    }

    boolean database() {
        return subject() == Subject.DATABASE;
    }

    /** Whether the user or the preset gave this key. */
    boolean isSet(String key) {
        return !Policy.keys().contains(key) || policy.isSet(key);
    }

    /** Whether the user gave this key. */
    boolean isGiven(String key) {
        return source.origin(key).isPresent();
    }

    String setting(String key) {
        return Objects.requireNonNull(settings.get(key), key);
    }

    /** The limit on one attempt of a call. A database's statement has none. */
    Optional<Duration> attemptTimeout() {
        return database() ? Optional.empty() : policy.attemptTimeout();
    }

    /** How the real waits of the schedule with this key prefix differ from the listed ones. */
    String spread(String prefix) {
        if (setting(prefix + "backoff").equals("random")) {
            return "each drawn at random around this mean";
        }
        String jitter = setting(prefix + "jitter");
        return jitter.equals("none") ? "no jitter" : "before " + jitter + " jitter";
    }

    /** When failing calls open the circuit. */
    String openingRule() {
        return count(policy.openAfterFailures(), "failure") + " in a row"
                + (policy.openAfter().isZero() ? "" : " over at least " + setting("open-after"))
                + (policy.openAtFailureRate().isPresent()
                        ? ", or " + setting("open-at-failure-rate") + " of recent calls failing"
                        : "");
    }
}
