package dev.rideout.http.call;

import dev.rideout.http.balance.Balancer;
import dev.rideout.http.balance.Origin;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Where and how one attempt is to be sent, and how far it got. Redirects and challenges give it several hops. */
public final class Attempt {
    private final Origin logical;
    private final Origin target;
    private final Optional<Duration> limit;
    private final OptionalLong connectedSince;
    private final Idempotency idempotency;
    private final @Nullable Balancer balancer;
    private final AtomicInteger hops = new AtomicInteger();
    private volatile boolean hopSent;
    private volatile boolean strayed;

    Attempt(
            Origin logical,
            Origin target,
            Optional<Duration> limit,
            OptionalLong connectedSince,
            Idempotency idempotency,
            @Nullable Balancer balancer) {
        this.logical = logical;
        this.target = target;
        this.limit = limit;
        this.connectedSince = connectedSince;
        this.idempotency = idempotency;
        this.balancer = balancer;
    }

    public Origin target() {
        return target;
    }

    /** Rideout's limit for all hops together, up to the last one's headers. */
    public Optional<Duration> limit() {
        return limit;
    }

    /** The clock's reading before which a connection is too old for this attempt. */
    public OptionalLong connectedSince() {
        return connectedSince;
    }

    /** The {@code Idempotency-Key} to add to the request. */
    public Optional<String> generatedKey() {
        return Optional.ofNullable(idempotency.generatedKey());
    }

    /**
     * Where a redirect to an origin may go. Any header may hold a credential, and an authenticator answers whoever
     * asks, so a request to a service never leaves its endpoints.
     */
    public Optional<Origin> redirect(Origin to) {
        if (balancer == null) {
            return Optional.of(to);
        }
        return to.equals(logical) ? Optional.of(target) : Optional.of(to).filter(balancer.origins()::contains);
    }

    /** Notes that a hop has reached a server, or may have. From now on no failure proves that nothing was applied. */
    public void noteHopSent() {
        hopSent = true;
    }

    /** Notes a hop that is about to be sent. */
    public void noteHop(Origin to, String method) {
        hops.incrementAndGet();
        if (balancer == null && !to.equals(target) && !HttpRules.isRead(method)) {
            strayed = true;
        }
    }

    /** Whether the method or a key makes a second arrival harmless. */
    public boolean mayArriveTwice() {
        return idempotency.byMethod() || hasKey();
    }

    /** Whether it would also be harmless for this attempt to land after its retry, and after the caller's next write. */
    boolean mayArriveLate() {
        return idempotency.read() || hasKey();
    }

    boolean madeSeveralHops() {
        return hops.get() > 1;
    }

    boolean hopSent() {
        return hopSent;
    }

    /** A redirect may take a write to an origin that is not known to honour the keys that we generate. */
    private boolean hasKey() {
        return idempotency.keyed() && !(strayed && idempotency.generatedKey() != null);
    }
}
