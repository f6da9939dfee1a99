package dev.rideout.simulator;

import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A policy in a comparison.
 *
 * <pre>{@code
 * Candidate patient = Candidate.of("patient", Policy.of(Map.of("deadline", "2m")));
 * }</pre>
 *
 * @param name what the results call it
 * @param policy the settings of each client
 * @param probes whether it has a prober where the server is a database, as the JDBC driver has
 */
public record Candidate(String name, Policy policy, boolean probes) {
    /** The built-in ones for an HTTP service. The presets are left out, since they mostly set the prober's schedule. */
    public static final List<String> FOR_HTTP = List.of("no-retry", "naive-retry", "defaults");

    /** The built-in ones for a database. */
    public static final List<String> FOR_DATABASE =
            List.of("no-retry", "naive-retry", "defaults", "classic", "classic-ha", "economy");

    /** Rideout with this policy. */
    public static Candidate of(String name, Policy policy) {
        return new Candidate(name, policy, true);
    }

    /**
     * One of {@link #FOR_DATABASE}. The first two stand for a client without Rideout, and have no prober, circuit or
     * budget: {@code naive-retry} makes ten attempts, 500 ms apart.
     */
    public static Candidate named(String name) {
        return switch (name) {
            case "no-retry" -> bare(name, Map.of("max-attempts", "1"));
            case "naive-retry" ->
                bare(
                        name,
                        Map.of("max-attempts", "10", "backoff", "fixed", "initial-delay", "500ms", "jitter", "none"));
            case "defaults" -> of(name, Policy.defaults());
            case "classic", "classic-ha", "economy" -> of(name, Policy.of(Map.of("preset", name)));
            default -> throw Settings.invalid("compare", name, "one of " + String.join(", ", FOR_DATABASE));
        };
    }

    private static Candidate bare(String name, Map<String, String> retries) {
        Map<String, String> settings = new HashMap<>(retries);
        settings.put("deadline", "1d");
        settings.put("retry-budget", "unlimited");
        settings.put("open-after-failures", Integer.toString(Integer.MAX_VALUE));
        settings.put("open-at-failure-rate", "none");
        return new Candidate(name, Policy.of(settings), false);
    }
}
