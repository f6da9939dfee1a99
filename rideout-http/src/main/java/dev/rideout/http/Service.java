package dev.rideout.http;

import dev.rideout.http.balance.Origin;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Several endpoints behind one logical origin. A request to that origin goes to one of them.
 *
 * <pre>{@code
 * Service payments = Service.at(URI.create("https://payments"))
 *         .endpoint(URI.create("https://a.example.com"), "east")
 *         .endpoint(URI.create("https://b.example.com"), "west")
 *         .preferZone("east")
 *         .build();
 * }</pre>
 */
public final class Service {
    private static final int MOST_ENDPOINTS = 256;
    private static final Duration LONGEST = Duration.ofDays(1);

    /** One address of a service, and the zone that it is in. */
    public record Endpoint(URI origin, Optional<String> zone) {}

    /** A GET that each endpoint is sent at intervals, and must answer with a 2xx. */
    public record HealthCheck(String path, Duration every) {}

    private final URI origin;
    private final List<Endpoint> endpoints;
    private final @Nullable String preferredZone;
    private final @Nullable HealthCheck healthCheck;
    private final @Nullable String stickyHeader;
    private final Duration slowStart;

    private Service(Builder builder) {
        origin = builder.origin;
        endpoints = List.copyOf(builder.endpoints);
        preferredZone = builder.preferredZone;
        healthCheck = builder.healthCheck;
        stickyHeader = builder.stickyHeader;
        slowStart = builder.slowStart;
    }

    /** Starts a service. Its logical origin, such as {@code http://payments}, is never looked up. */
    public static Builder at(URI logicalOrigin) {
        return new Builder(logicalOrigin);
    }

    /** The logical origin. */
    public URI origin() {
        return origin;
    }

    /** The endpoints, in the order given. */
    public List<Endpoint> endpoints() {
        return endpoints;
    }

    /** The zone that gets the requests while it can. */
    public Optional<String> preferredZone() {
        return Optional.ofNullable(preferredZone);
    }

    /** The active check. */
    public Optional<HealthCheck> healthCheck() {
        return Optional.ofNullable(healthCheck);
    }

    /** The header whose value picks the endpoint. */
    public Optional<String> stickyHeader() {
        return Optional.ofNullable(stickyHeader);
    }

    /** How long an endpoint that has returned takes to get its full share. */
    public Duration slowStart() {
        return slowStart;
    }

    /** Collects a service's endpoints and settings. */
    public static final class Builder {
        private final URI origin;
        private final Origin logical;
        private final List<Endpoint> endpoints = new ArrayList<>();
        private @Nullable String preferredZone;
        private @Nullable HealthCheck healthCheck;
        private @Nullable String stickyHeader;
        private Duration slowStart = Duration.ofSeconds(10);

        private Builder(URI origin) {
            this.origin = origin;
            logical = Origin.exactly(origin);
        }

        /** Adds an endpoint: a scheme, a host and perhaps a port. */
        public Builder endpoint(URI endpoint) {
            return add(new Endpoint(endpoint, Optional.empty()));
        }

        /** Adds an endpoint in a zone. */
        public Builder endpoint(URI endpoint, String zone) {
            return add(new Endpoint(endpoint, Optional.of(zone)));
        }

        /** Uses other zones only for retries, and while this one's endpoints are ejected or starting slowly. */
        public Builder preferZone(String zone) {
            preferredZone = Objects.requireNonNull(zone, "zone");
            return this;
        }

        /** Sends each endpoint a GET at intervals. Two failures in a row eject it, and it returns only after a 2xx. */
        public Builder healthCheck(String path, Duration every) {
            if (!path.startsWith("/")) {
                throw new IllegalArgumentException("A health check's path must start with /");
            }
            var unused = logical.resolve(path);
            healthCheck = new HealthCheck(path, within("A health check's interval", every, Duration.ofMillis(10)));
            return this;
        }

        /** Sends requests with the same value of this header to the same endpoint, while that one is healthy. */
        public Builder stickyBy(String headerName) {
            if (headerName.isBlank()) {
                throw new IllegalArgumentException("stickyBy needs a header's name");
            }
            stickyHeader = headerName;
            return this;
        }

        /** How long an endpoint that has returned takes to get its full share: 10 s by default, and zero for at once. */
        public Builder slowStart(Duration duration) {
            slowStart = within("A slow start", duration, Duration.ZERO);
            return this;
        }

        /** Checks that the parts fit together. */
        public Service build() {
            if (endpoints.isEmpty()) {
                throw new IllegalArgumentException(logical + " needs at least one endpoint");
            }
            if (preferredZone != null
                    && endpoints.stream().noneMatch(e -> e.zone().equals(Optional.ofNullable(preferredZone)))) {
                throw new IllegalArgumentException(logical + " has no endpoint in its preferred zone " + preferredZone);
            }
            return new Service(this);
        }

        private Builder add(Endpoint endpoint) {
            Origin added = Origin.exactly(endpoint.origin());
            if (logical.secure() && !added.secure()) {
                throw new IllegalArgumentException("Requests to " + logical + " would go unencrypted to " + added);
            } else if (endpoints.stream().anyMatch(e -> Origin.of(e.origin()).equals(added))) {
                throw new IllegalArgumentException(logical + " already has the endpoint " + added);
            } else if (endpoints.size() == MOST_ENDPOINTS) {
                throw new IllegalArgumentException(logical + " may have at most " + MOST_ENDPOINTS + " endpoints");
            }
            endpoints.add(endpoint);
            return this;
        }

        private static Duration within(String what, Duration value, Duration least) {
            if (value.compareTo(least) < 0 || value.compareTo(LONGEST) > 0) {
                throw new IllegalArgumentException(what + " must be from " + least.toMillis() + " ms to a day");
            }
            return value;
        }
    }
}
