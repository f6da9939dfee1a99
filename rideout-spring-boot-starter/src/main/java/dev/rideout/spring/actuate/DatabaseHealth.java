package dev.rideout.spring.actuate;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitState;
import dev.rideout.Circuits;
import dev.rideout.spi.Causes;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Keeps Boot's {@code db} indicator from waiting out an outage, as every other user of the data source does. */
final class DatabaseHealth implements BeanPostProcessor {
    /** As long as Boot's indicator waits for a pooled connection by default. */
    private static final Duration LONGEST_SILENCE = Duration.ofSeconds(30);

    private final HealthApi api;
    private final ObjectProvider<Circuits> circuits;

    DatabaseHealth(HealthApi api, ObjectProvider<Circuits> circuits) {
        this.circuits = circuits;
        this.api = api;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return name.equals("dbHealthContributor") ? api.map(bean, this::bounded) : bean;
    }

    /** Boot's indicator doesn't say which database it checks, so this speaks of them all. */
    private boolean isRidingOut() {
        List<CircuitState> states = circuits.getObject().all().stream()
                .filter(circuit -> circuit.kind() == CircuitHandle.Kind.JDBC)
                .map(CircuitHandle::state)
                .toList();
        return !states.contains(CircuitState.OPEN)
                && (states.contains(CircuitState.RECONNECTING) || states.contains(CircuitState.RAMPING));
    }

    private Object bounded(Object indicator) {
        // A check that fails after its callers have left must still count, or a slow failure would never show.
        AtomicBoolean failing = new AtomicBoolean();
        Inquiry<Object> inquiry = new Inquiry<>(() -> {
            boolean before = isRidingOut();
            Object health = api.check(indicator);
            boolean down = api.status(health).equals("DOWN");
            // A connection is invalid while its server is away, though the requests that wait for it will succeed.
            boolean passing = down && (before || isRidingOut());
            failing.set(down && !passing);
            return passing ? api.health(HealthApi.DEGRADED, Map.of("circuit", "reconnecting")) : health;
        });
        return api.indicator(() -> {
            try {
                return inquiry.ask()
                        .orElseGet(() -> api.health(
                                failing.get() || inquiry.age().compareTo(LONGEST_SILENCE) > 0
                                        ? "DOWN"
                                        : HealthApi.DEGRADED,
                                Map.of("unansweredSeconds", inquiry.age().toSeconds())));
            } catch (ExecutionException e) {
                return api.health(
                        "DOWN", Map.of("error", Causes.describe(Objects.requireNonNullElse(e.getCause(), e))));
            }
        });
    }
}
