package dev.rideout.http.call;

import dev.rideout.http.balance.Balancer;
import dev.rideout.http.balance.Origin;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Where and how one attempt is to be sent, and how far it got. Redirects and challenges give it several hops. */
public final class Attempt {
    private final Origin logical;
    private final Origin target;
    private final Duration timeout;
    private final @Nullable String generatedKey;
    private final boolean idempotent;
    private final @Nullable Balancer balancer;
    private volatile boolean hopSent;
    private volatile boolean strayed;

    Attempt(
            Origin logical,
            Origin target,
            Duration timeout,
            @Nullable String generatedKey,
            boolean idempotent,
            @Nullable Balancer balancer) {
        this.logical = logical;
        this.target = target;
        this.timeout = timeout;
        this.generatedKey = generatedKey;
        this.idempotent = idempotent;
        this.balancer = balancer;
    }

    public Origin target() {
        return target;
    }

    /** For all hops together, up to the last one's headers. */
    public Duration timeout() {
        return timeout;
    }

    /** The {@code Idempotency-Key} to add to the request. */
    public Optional<String> generatedKey() {
        return Optional.ofNullable(generatedKey);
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
        if (balancer == null && !to.equals(target) && !HttpRules.isIdempotent(method)) {
            strayed = true;
        }
    }

    /** Whether the method or a key makes a second arrival harmless. */
    public boolean mayArriveTwice() {
        return idempotent && !outranKey();
    }

    boolean hopSent() {
        return hopSent;
    }

    /** Whether a redirect took a write to an origin that is not known to honour the keys that we generate. */
    private boolean outranKey() {
        return strayed && generatedKey != null;
    }
}
