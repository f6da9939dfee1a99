package dev.rideout;

import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Collects the circuits of whatever it listens to, for an admin page or a health check. One that is closed drops out.
 *
 * <pre>{@code
 * Circuits circuits = new Circuits();
 * payments.addListener(circuits);
 * circuits.named("payments").forEach(circuit -> circuit.force(CircuitHandle.Force.OPEN));
 * }</pre>
 */
public final class Circuits implements Listener {
    private final Set<CircuitHandle> circuits = ConcurrentHashMap.newKeySet();

    /** Starts with none. */
    public Circuits() {}

    /** All of them, by name. */
    public List<CircuitHandle> all() {
        return circuits.stream()
                .sorted(Comparator.comparing(CircuitHandle::name))
                .toList();
    }

    /** Those with this name. */
    public List<CircuitHandle> named(String name) {
        return circuits.stream().filter(circuit -> circuit.name().equals(name)).toList();
    }

    @Override
    public void watch(CircuitHandle circuit) {
        circuits.add(circuit);
    }

    @Override
    public void unwatch(CircuitHandle circuit) {
        circuits.remove(circuit);
    }

    @Override
    public void on(Event event) {}
}
