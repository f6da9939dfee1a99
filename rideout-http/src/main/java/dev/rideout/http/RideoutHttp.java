package dev.rideout.http;

import dev.rideout.Clock;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.Upstreams;
import java.net.URI;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Gives HTTP clients safe retries and failover, with a circuit and a retry budget for each origin. The clients of one
 * instance share those.
 *
 * <pre>{@code
 * HttpClient client = RideoutHttp.wrap(HttpClient.newHttpClient());
 * HttpResponse<String> response = client.send(request, BodyHandlers.ofString());
 * }</pre>
 */
public interface RideoutHttp extends AutoCloseable {
    /** A client with the settings of the given one, and the default policy. */
    static HttpClient wrap(HttpClient delegate) {
        return wrap(delegate, Policy.defaults());
    }

    /** A client with the settings of the given one. */
    static HttpClient wrap(HttpClient delegate, Policy policy) {
        return builder().policy(policy).build().client(delegate);
    }

    /** Starts an instance with services, listeners or generated keys. */
    static Builder builder() {
        return new Builder();
    }

    /** A client with the settings of the given one. Health checks start with the first client. */
    HttpClient client(HttpClient delegate);

    /**
     * Like {@link #client(HttpClient)}, and can always copy the client for new connections, which from JDK 19 on
     * a built client behind a proxy may not allow. The builder is used and changed from now on, so don't use it again.
     */
    HttpClient client(HttpClient.Builder settings);

    /** Stops the health checks. The clients go on working. */
    @Override
    void close();

    /** Collects the optional parts. */
    final class Builder {
        private final List<Listener> listeners = new ArrayList<>();
        private final Set<Origin> keyed = new HashSet<>();
        private final Map<Origin, Service> services = new HashMap<>();
        private Policy policy = Policy.defaults();
        private Duration maxConnectionAge = Duration.ofMinutes(1);
        private Clock clock = Clock.system();

        private Builder() {}

        /** The policy for every origin. */
        public Builder policy(Policy policy) {
            this.policy = Objects.requireNonNull(policy, "policy");
            return this;
        }

        /** How long a connection is given new requests, so that traffic follows a name that moves. The default is 1 minute. */
        public Builder maxConnectionAge(Duration age) {
            if (age.compareTo(Duration.ofSeconds(1)) < 0 || age.compareTo(Duration.ofDays(365)) > 0) {
                throw new IllegalArgumentException("A connection's maximum age must be from 1 s to 365 days");
            }
            maxConnectionAge = age;
            return this;
        }

        /** Adds a listener for the events of every origin. */
        public Builder listener(Listener listener) {
            listeners.add(Objects.requireNonNull(listener, "listener"));
            return this;
        }

        /**
         * Promises that an origin honours {@code Idempotency-Key}. A write to it that has no key gets a
         * random one. For a service, name its logical origin.
         */
        public Builder generateKeysFor(URI origin) {
            keyed.add(Origin.exactly(origin));
            return this;
        }

        /** Sends the requests for a service's logical origin to its endpoints. */
        public Builder service(Service service) {
            Origin origin = Origin.of(service.origin());
            if (services.putIfAbsent(origin, service) != null) {
                throw new IllegalArgumentException("There is already a service at " + origin);
            }
            return this;
        }

        /** Replaces the system clock. */
        public Builder clock(Clock clock) {
            this.clock = Objects.requireNonNull(clock, "clock");
            return this;
        }

        /** An instance with every circuit closed. */
        public RideoutHttp build() {
            return new Upstreams(policy, maxConnectionAge, clock, listeners, keyed, services.values());
        }
    }
}
