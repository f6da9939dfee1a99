package dev.rideout.http.call;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitHandle.Force;
import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.Dependency;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.http.balance.Balancer;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.FailingRoutes.Passage;
import dev.rideout.spi.Gate;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the calls to one origin share: its circuit, and the way round it for routes that are not failing. */
final class Upstream {
    private final Dependency dependency;
    private final Dependency bypass;
    private final FailingRoutes routes;
    private final @Nullable Balancer balancer;
    private final boolean honoursKeys;
    private final Clock clock;
    private volatile OptionalLong lastTrial = OptionalLong.empty();

    Upstream(
            Origin origin,
            Policy policy,
            Clock clock,
            List<Listener> listeners,
            @Nullable Balancer balancer,
            boolean honoursKeys) {
        this.balancer = balancer;
        this.honoursKeys = honoursKeys;
        this.clock = clock;
        routes = new FailingRoutes(clock, policy.openAfterFailures());
        Supplier<Dependency.Builder> builder = () -> Dependency.builder(origin.toString(), policy)
                .kind(CircuitHandle.Kind.HTTP)
                .clock(clock)
                .onDiscard(Reply.class, Reply::discard);
        dependency = builder.get().build();
        listeners.forEach(dependency::addListener);
        // Operators see one circuit for an origin, so this one never opens and reports its retries through the other.
        bypass = builder.get().isolated().build();
        bypass.circuit().force(Force.CLOSED);
        bypass.addListener(gate()::emit);
    }

    /** Runs calls through the origin's circuit. */
    Dependency dependency() {
        return dependency;
    }

    /** Runs calls with the same retries, and no circuit. */
    Dependency bypass() {
        return bypass;
    }

    FailingRoutes routes() {
        return routes;
    }

    @Nullable
    Balancer balancer() {
        return balancer;
    }

    boolean honoursKeys() {
        return honoursKeys;
    }

    /** Whether a new call should go to the circuit whatever its route: it is closed, or nothing else would close it. */
    boolean takesAnyRoute() {
        CircuitState state = dependency.state();
        return state == CircuitState.CLOSED || (state == CircuitState.HALF_OPEN && !routes.heldRouteIsInUse());
    }

    /** Says whether a call may go round the circuit. An operator's order holds for every route. */
    boolean tryBypass(Route route) {
        return dependency.circuit().forced() != Force.OPEN && routes.tryBypass(route);
    }

    Passage passage(boolean bypassed) {
        if (bypassed) {
            return Passage.BYPASSED;
        }
        return dependency.state() == CircuitState.CLOSED ? Passage.CLOSED : Passage.RECOVERING;
    }

    /** Notes that the circuit has let an attempt through, which may be its trial. */
    void noteAdmitted() {
        if (dependency.state() == CircuitState.HALF_OPEN) {
            lastTrial = OptionalLong.of(clock.nanoTime());
        }
    }

    /** When the latest trial began. An older connection may lead to a server that the origin's name has left. */
    OptionalLong lastTrial() {
        return lastTrial;
    }

    void retire() {
        gate().retire();
    }

    private Gate gate() {
        return (Gate) dependency.circuit();
    }
}
