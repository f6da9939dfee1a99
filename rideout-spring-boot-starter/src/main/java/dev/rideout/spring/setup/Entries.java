package dev.rideout.spring.setup;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * The keys beneath each map of properties. Boot's metadata can describe those only by naming a type, from which an IDE
 * completes them. The values are read by {@link Sections}, and nothing makes these records.
 */
final class Entries {
    private Entries() {}

    record Policy(
            String preset,
            String backoff,
            Duration initialDelay,
            Double multiplier,
            Duration maxDelay,
            String jitter,
            Integer maxAttempts,
            Duration deadline,
            String attemptTimeout,
            String retryBudget,
            Integer openAfterFailures,
            Duration openAfter,
            String openAtFailureRate,
            String slowCall,
            Duration halfOpenAfter,
            String maxConcurrent,
            String maxWaiting,
            String journal,
            Reconnect reconnect) {}

    record Reconnect(String backoff, Duration initialDelay, Double multiplier, Duration maxDelay, String jitter) {}

    record DataSource(
            Boolean enabled,
            String guard,
            String guardSchema,
            String replayLimit,
            Duration stallAfter,
            String role,
            List<String> replicas,
            Duration maxReplicaLag,
            List<String> statelessRoutines,
            String alertWebhook,
            Boolean jmx,
            String preset,
            String backoff,
            Duration initialDelay,
            Double multiplier,
            Duration maxDelay,
            String jitter,
            Integer maxAttempts,
            Duration deadline,
            String attemptTimeout,
            String retryBudget,
            Integer openAfterFailures,
            Duration openAfter,
            String openAtFailureRate,
            String slowCall,
            Duration halfOpenAfter,
            String maxConcurrent,
            String maxWaiting,
            String journal,
            Reconnect reconnect) {}

    record Service(
            String origin,
            List<String> endpoints,
            Map<String, List<String>> zones,
            String preferZone,
            HealthCheck healthCheck,
            String stickyBy,
            Duration slowStart) {}

    record HealthCheck(String path, Duration every) {}

    record Destination(
            String kind,
            List<String> topics,
            Policy policy,
            Integer maxInFlight,
            String onDeadLetter,
            Map<String, String> properties,
            String exchange,
            String url,
            Map<String, String> headers,
            String secret,
            String trustStore,
            String trustStorePassword,
            String keyStore,
            String keyStorePassword) {}

    record Job(Policy policy) {}

    record Consumer(
            Boolean enabled,
            Boolean ordered,
            Policy policy,
            Duration stopTimeout,
            Map<String, String> properties,
            Integer prefetch) {}
}
