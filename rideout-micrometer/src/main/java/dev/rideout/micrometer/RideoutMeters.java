package dev.rideout.micrometer;

import dev.rideout.CircuitHandle;
import dev.rideout.Event;
import dev.rideout.Listener;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Metrics;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;

/**
 * Turns the events and circuits of whatever it listens to into meters. A call that succeeds never reaches it. A registry
 * that is part of Micrometer's global one has these meters without it, and counts nothing twice with it.
 *
 * <pre>{@code
 * payments.addListener(RideoutMeters.of(registry));
 * }</pre>
 */
public final class RideoutMeters implements Listener {
    /** A registry keeps only the first meter of a name, so all its listeners must share the numbers behind it. */
    private static final Map<MeterRegistry, WeakReference<Ledger>> LEDGERS = new WeakHashMap<>();

    private final Ledger ledger;

    private RideoutMeters(Ledger ledger) {
        this.ledger = ledger;
    }

    /** A listener for any number of dependencies, databases, HTTP clients, relays and consumers. */
    public static RideoutMeters of(MeterRegistry registry) {
        Objects.requireNonNull(registry, "registry");
        synchronized (LEDGERS) {
            WeakReference<Ledger> known = LEDGERS.get(registry);
            Ledger ledger = known == null ? null : known.get();
            if (ledger == null) {
                ledger = new Ledger(registry);
                LEDGERS.put(registry, new WeakReference<>(ledger));
            }
            return new RideoutMeters(ledger);
        }
    }

    @Override
    public void watch(CircuitHandle circuit) {
        boolean reported = reaches(Metrics.globalRegistry, ledger.registry) && GlobalMeters.LEDGER.watches(circuit);
        ledger.watch(circuit, !reported);
    }

    @Override
    public void unwatch(CircuitHandle circuit) {
        ledger.unwatch(circuit);
    }

    @Override
    public void on(Event event) {
        ledger.named(event.dependency()).count(event);
    }

    private static boolean reaches(MeterRegistry from, MeterRegistry to) {
        return from.equals(to)
                || (from instanceof CompositeMeterRegistry composite
                        && composite.getRegistries().stream().anyMatch(part -> reaches(part, to)));
    }
}
