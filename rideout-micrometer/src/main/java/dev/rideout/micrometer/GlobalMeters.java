package dev.rideout.micrometer;

import dev.rideout.CircuitHandle;
import dev.rideout.Event;
import dev.rideout.Listener;
import io.micrometer.core.instrument.Metrics;
import org.jspecify.annotations.Nullable;

/**
 * Reports every circuit of the process to Micrometer's global registry. {@link java.util.ServiceLoader} makes one for
 * each circuit, so all that an application does is this:
 *
 * <pre>{@code
 * Metrics.addRegistry(registry);
 * }</pre>
 */
public final class GlobalMeters implements Listener {
    /** As wide as the registry that it writes to. */
    static final Ledger LEDGER = new Ledger(Metrics.globalRegistry);

    private volatile @Nullable Account account;

    /** For {@link java.util.ServiceLoader}. */
    public GlobalMeters() {}

    @Override
    public void watch(CircuitHandle circuit) {
        account = LEDGER.watch(circuit, true);
    }

    @Override
    public void unwatch(CircuitHandle circuit) {
        LEDGER.unwatch(circuit);
    }

    @Override
    public void on(Event event) {
        Account own = account;
        if (own != null) {
            own.count(event);
        }
    }
}
