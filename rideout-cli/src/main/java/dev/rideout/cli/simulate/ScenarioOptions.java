package dev.rideout.cli.simulate;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A flag for each key of a scenario. The simulator checks the values, so that a flag and a file get the same error. */
final class ScenarioOptions {
    @Option(names = "--for", paramLabel = "KIND", description = "database (the default), which clients probe, or http.")
    private @Nullable String kind;

    @Option(names = "--clients", paramLabel = "N", description = "Processes, each with its own circuit. Default: 100.")
    private @Nullable String clients;

    @Option(names = "--rate", paramLabel = "N", description = "Calls a second, for each client. Default: 5.")
    private @Nullable String rate;

    @Option(
            names = "--threads",
            paramLabel = "N",
            description = "The most calls that a client has under way. Default: unlimited.")
    private @Nullable String threads;

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "For http, how long an attempt waits for its answer. Default: 10s.")
    private @Nullable String timeout;

    @Option(
            names = "--capacity",
            paramLabel = "N",
            description = "Requests a second that the server can answer. Default: twice the calls.")
    private @Nullable String capacity;

    @Option(
            names = "--latency",
            paramLabel = "TIME",
            description = "How long an answer takes with no queue. Default: 10ms.")
    private @Nullable String latency;

    @Option(
            names = "--queue",
            paramLabel = "TIME",
            description = "The longest backlog; past it the server turns requests away. Default: 30s.")
    private @Nullable String queue;

    @Option(names = "--outage-at", paramLabel = "TIME", description = "When the server goes away. Default: 10s.")
    private @Nullable String outageAt;

    @Option(names = "--outage", paramLabel = "TIME", description = "How long it stays away. Default: 20s.")
    private @Nullable String outage;

    @Option(
            names = "--warm-up",
            paramLabel = "TIME",
            description = "How long it takes from a tenth of its capacity to all. Default: 10s.")
    private @Nullable String warmUp;

    @Option(
            names = "--duration",
            paramLabel = "TIME",
            description = "The length of the run. Default: until 90s after the warm-up.")
    private @Nullable String duration;

    @Option(
            names = "--runs",
            paramLabel = "N",
            description = "Under contention, how many runs to average. Default: 100.")
    private @Nullable String runs;

    @Option(names = "--seed", paramLabel = "N", description = "The same seed gives the same output. Default: 1.")
    private @Nullable String seed;

    Map<String, String> settings() {
        Map<String, String> settings = new LinkedHashMap<>();
        put(settings, "for", kind);
        put(settings, "clients", clients);
        put(settings, "rate", rate);
        put(settings, "threads", threads);
        put(settings, "timeout", timeout);
        put(settings, "capacity", capacity);
        put(settings, "latency", latency);
        put(settings, "queue", queue);
        put(settings, "outage-at", outageAt);
        put(settings, "outage", outage);
        put(settings, "warm-up", warmUp);
        put(settings, "duration", duration);
        put(settings, "runs", runs);
        put(settings, "seed", seed);
        return settings;
    }

    private static void put(Map<String, String> settings, String key, @Nullable String value) {
        if (value != null) {
            settings.put(key, value);
        }
    }
}
