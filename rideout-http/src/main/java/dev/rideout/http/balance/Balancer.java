package dev.rideout.http.balance;

import dev.rideout.Clock;
import dev.rideout.http.Service;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chooses the endpoint for each attempt at one service, and learns from how the attempt ends. */
public final class Balancer {
    private static final Logger LOG = LoggerFactory.getLogger("dev.rideout");

    /** What an attempt showed of its endpoint. */
    public enum Sign {
        HEALTHY,
        FAILING,
        UNREACHABLE,
        NONE
    }

    /** The best that a call could do by turning to an endpoint that it has not tried. */
    public enum Alternative {
        NONE,
        /** There is one, but it has failed lately. */
        DOUBTFUL,
        TRUSTED
    }

    private final Service service;
    private final Origin logical;
    private final Clock clock;
    private final List<Endpoint> endpoints;
    private final ReentrantLock lock = new ReentrantLock();
    private long picks;
    private volatile boolean checked;

    public Balancer(Service service, Clock clock) {
        this.service = service;
        this.clock = clock;
        logical = Origin.of(service.origin());
        endpoints = service.endpoints().stream()
                .map(given -> {
                    Origin origin = Origin.of(given.origin());
                    boolean preferred = service.preferredZone().isEmpty()
                            || service.preferredZone().equals(given.zone());
                    return new Endpoint(origin, preferred, mix(origin.toString().hashCode()), service.slowStart());
                })
                .toList();
    }

    public Service service() {
        return service;
    }

    public List<Origin> origins() {
        return endpoints.stream().map(endpoint -> endpoint.origin).toList();
    }

    /** Chooses an endpoint. {@code tried} holds those of the call's earlier attempts, the latest last. */
    public Pick pick(@Nullable String stickyKey, List<Origin> tried) {
        lock.lock();
        try {
            long now = clock.nanoTime();
            if (!checked) {
                endpoints.forEach(endpoint -> change(endpoint, e -> e.returnIfDue(now)));
            }
            picks++;
            long key = stickyKey == null ? picks : stickyKey.hashCode();
            List<Endpoint> ranked = candidates(tried);
            ranked.sort(order(stickyKey != null, key, !tried.isEmpty(), now));
            // A key's draw never changes, so a slow start takes each key back once and keeps it.
            Endpoint chosen = ranked.stream()
                    .filter(e -> (mix(~key ^ e.seed) >>> 11) * 0x1p-53 < e.weight(now))
                    .findFirst()
                    .orElse(ranked.get(0));
            chosen.inFlight++;
            chosen.lastPicked = picks;
            return new Pick(chosen, chosen.ejected());
        } finally {
            lock.unlock();
        }
    }

    /** Says whether checks are running. While they are, an ejection ends only with one that passes. */
    public void setChecked(boolean running) {
        checked = running;
    }

    /** Takes the result of a health check. */
    public void checked(Origin origin, boolean passed) {
        lock.lock();
        try {
            endpoints.stream()
                    .filter(endpoint -> endpoint.origin.equals(origin))
                    .forEach(endpoint -> change(endpoint, e -> e.checked(passed, clock.nanoTime())));
        } finally {
            lock.unlock();
        }
    }

    /** Ejection is only advice: with nothing better left, an ejected endpoint is tried. */
    private List<Endpoint> candidates(List<Origin> tried) {
        List<Endpoint> best = new ArrayList<>();
        int lowest = Integer.MAX_VALUE;
        for (Endpoint endpoint : endpoints) {
            int turn = tried.lastIndexOf(endpoint.origin) + 1;
            int cost = endpoint.ejected() ? tried.size() + 1 + turn : turn;
            if (cost < lowest) {
                lowest = cost;
                best.clear();
            }
            if (cost == lowest) {
                best.add(endpoint);
            }
        }
        return best;
    }

    private Comparator<Endpoint> order(boolean sticky, long key, boolean retry, long now) {
        // With all of them ejected, a preference would keep every call from finding the one that is back.
        // One route's errors can eject every endpoint, and must not send the other routes to one that fails its checks.
        Comparator<Endpoint> order = Comparator.<Endpoint, Boolean>comparing(
                        e -> checked && e.ejected() && e.failsChecks())
                .thenComparingLong(e -> e.ejected() ? e.lastPicked : 0)
                .thenComparing(e -> retry && !e.trusted(now))
                .thenComparing(e -> !e.preferred);
        // Rendezvous hashing: when an endpoint leaves, only its own keys move.
        return sticky
                ? order.thenComparingLong(e -> mix(key ^ e.seed))
                : order.thenComparingInt(e -> e.inFlight).thenComparingLong(e -> e.lastPicked);
    }

    private void change(Endpoint endpoint, Consumer<Endpoint> change) {
        boolean before = endpoint.ejected();
        change.accept(endpoint);
        if (endpoint.ejected() != before) {
            clock.execute(
                    before
                            ? () -> LOG.info("{}: the endpoint {} is back in service", logical, endpoint.origin)
                            : () -> LOG.warn("{}: the endpoint {} is ejected", logical, endpoint.origin));
        }
    }

    private static long mix(long value) {
        return new SplittableRandom(value).nextLong();
    }

    /** One attempt's use of an endpoint. It must be ended, once. */
    public final class Pick {
        private final Endpoint endpoint;
        private final boolean lastResort;

        private Pick(Endpoint endpoint, boolean lastResort) {
            this.endpoint = endpoint;
            this.lastResort = lastResort;
        }

        public Origin origin() {
            return endpoint.origin;
        }

        /** Ends the attempt, and says where else the call could turn. {@code tried} includes this endpoint. */
        public Alternative end(Sign sign, List<Origin> tried) {
            lock.lock();
            try {
                long now = clock.nanoTime();
                endpoint.inFlight--;
                change(endpoint, e -> learn(sign, now));
                List<Endpoint> others = endpoints.stream()
                        .filter(e -> !e.ejected() && !tried.contains(e.origin))
                        .toList();
                if (!others.isEmpty()) {
                    return others.stream().anyMatch(e -> e.trusted(now)) ? Alternative.TRUSTED : Alternative.DOUBTFUL;
                }
                // An ejected endpoint may have mended. When the last one in service dies, all its calls fail together,
                // and would open the circuit before any of them had looked.
                boolean worthALook =
                        tried.size() == 1 && endpoints.size() > 1 && (!lastResort || sign == Sign.UNREACHABLE);
                return worthALook ? Alternative.DOUBTFUL : Alternative.NONE;
            } finally {
                lock.unlock();
            }
        }

        private void learn(Sign sign, long now) {
            if (sign == Sign.HEALTHY) {
                // A late answer to a request from before the ejection proves nothing.
                if (lastResort && endpoint.ejected()) {
                    endpoint.restore(now);
                }
                endpoint.succeeded();
            } else if (sign != Sign.NONE) {
                endpoint.failed(sign == Sign.UNREACHABLE, now);
            }
        }
    }
}
