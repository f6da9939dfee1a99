package dev.rideout.cli.explain;

import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The JDBC driver's own keys, as far as an explanation speaks of them. The driver has checked the values. */
record DriverKeys(Map<String, String> given) {
    static final String WEBHOOK = "alert-webhook";
    static final Map<String, String> DEFAULTS =
            Map.of("guard", "auto", "replay-limit", "16MB", "stall-after", "2s", "max-replica-lag", "10s");

    String value(String key) {
        return given.getOrDefault(key, DEFAULTS.getOrDefault(key, "")).strip();
    }

    boolean is(String key, String word) {
        return value(key).equalsIgnoreCase(word);
    }

    List<String> replicas() {
        return Arrays.stream(value("replicas").split(","))
                .map(String::strip)
                .filter(host -> !host.isEmpty())
                .toList();
    }
}
