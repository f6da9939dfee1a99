package dev.rideout.cli.explain;

import dev.rideout.Policy;
import dev.rideout.jdbc.RideoutDriver;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** A policy with its schedules worked out, which every rendering reads. */
record Explanation(Policy policy, Map<String, String> settings, boolean database, Schedule retries, Schedule probes) {

    static Explanation of(Map<String, String> given, boolean database) {
        Policy policy = database ? RideoutDriver.policy(given) : Policy.of(given);
        var settings = new LinkedHashMap<>(policy.settings());
        // What is left are the driver's own keys.
        given.forEach(settings::putIfAbsent);
        return new Explanation(policy, settings, database, Schedule.ofRetries(policy), Schedule.ofProbes(policy));
    }

    boolean isSet(String key) {
        return !Policy.keys().contains(key) || policy.isSet(key);
    }

    String setting(String key) {
        return Objects.requireNonNull(policy.settings().get(key), key);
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
        return policy.openAfterFailures() + " failures in a row"
                + (policy.openAfter().isZero() ? "" : " over at least " + setting("open-after"))
                + (policy.openAtFailureRate().isPresent()
                        ? ", or " + setting("open-at-failure-rate") + " of recent calls failing"
                        : "");
    }
}
