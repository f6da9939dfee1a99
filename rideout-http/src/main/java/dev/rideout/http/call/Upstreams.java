package dev.rideout.http.call;

import dev.rideout.Clock;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.Service;
import dev.rideout.http.balance.Balancer;
import dev.rideout.http.balance.HealthChecks;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.jdk.RetryingClient;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** The circuit, budget and endpoints of every origin that an instance's clients call. */
public final class Upstreams implements RideoutHttp {
    static final int MOST_ORIGINS = 1024;

    private final Policy policy;
    private final Timeouts timeouts;
    private final Duration maxConnectionAge;
    private final Clock clock;
    private final List<Listener> listeners;
    private final Set<Origin> keyed;
    private final Map<Origin, Upstream> services = new HashMap<>();
    private final HealthChecks checks;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Origin, Upstream> recent = new LinkedHashMap<>(16, 0.75f, true);

    public Upstreams(
            Policy policy,
            Duration maxConnectionAge,
            Clock clock,
            List<Listener> listeners,
            Set<Origin> keyed,
            Collection<Service> services) {
        timeouts = new Timeouts(policy);
        this.maxConnectionAge = maxConnectionAge;
        // A request may bring a longer timeout, and the core would hold its slow success against the circuit.
        this.policy = policy.with(Map.of("attempt-timeout", "none"));
        this.clock = clock;
        this.listeners = List.copyOf(listeners);
        this.keyed = Set.copyOf(keyed);
        List<Balancer> balancers =
                services.stream().map(service -> new Balancer(service, clock)).toList();
        for (Balancer balancer : balancers) {
            Origin origin = Origin.of(balancer.service().origin());
            this.services.put(origin, create(origin, balancer));
        }
        checks = new HealthChecks(balancers, clock);
    }

    @Override
    public HttpClient client(HttpClient delegate) {
        return RetryingClient.around(Objects.requireNonNull(delegate, "delegate"), this);
    }

    @Override
    public HttpClient client(HttpClient.Builder settings) {
        return RetryingClient.from(Objects.requireNonNull(settings, "settings"), this);
    }

    @Override
    public void close() {
        checks.close();
        services.values().forEach(Upstream::retire);
        lock.lock();
        try {
            recent.values().forEach(Upstream::retire);
        } finally {
            lock.unlock();
        }
    }

    public Clock clock() {
        return clock;
    }

    public HealthChecks checks() {
        return checks;
    }

    public boolean hasServices() {
        return !services.isEmpty();
    }

    public Duration maxConnectionAge() {
        return maxConnectionAge;
    }

    Timeouts timeouts() {
        return timeouts;
    }

    Upstream at(Origin origin) {
        Upstream service = services.get(origin);
        if (service != null) {
            return service;
        }
        lock.lock();
        try {
            Upstream upstream = recent.computeIfAbsent(origin, first -> create(first, null));
            if (recent.size() > MOST_ORIGINS) {
                // Not closed: calls may be under way, and without a prober it holds no thread.
                var eldest = recent.values().iterator();
                eldest.next().retire();
                eldest.remove();
            }
            return upstream;
        } finally {
            lock.unlock();
        }
    }

    private Upstream create(Origin origin, @Nullable Balancer balancer) {
        return new Upstream(origin, policy, clock, listeners, balancer, keyed.contains(origin));
    }
}
