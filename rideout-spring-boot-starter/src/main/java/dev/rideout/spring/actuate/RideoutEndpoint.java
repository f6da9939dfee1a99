package dev.rideout.spring.actuate;

import dev.rideout.CircuitHandle;
import dev.rideout.Circuits;
import dev.rideout.outbox.Status;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Settings;
import dev.rideout.spring.messaging.Messaging;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.InvalidEndpointRequestException;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;

/**
 * Shows the circuits and the outbox's backlog. With unrestricted access it also forces a circuit.
 *
 * <pre>{@code
 * curl localhost:8080/actuator/rideout --json '{"circuit": "payments", "force": "open"}'
 * }</pre>
 */
@Endpoint(id = "rideout", defaultAccess = Access.READ_ONLY)
public final class RideoutEndpoint {
    private static final Logger LOG = LoggerFactory.getLogger("dev.rideout");

    private final Circuits circuits;
    private final Supplier<Optional<dev.rideout.outbox.Outbox>> outbox;
    private final Inquiry<Status> status;

    RideoutEndpoint(Circuits circuits, ObjectProvider<Messaging> messaging) {
        this.circuits = circuits;
        outbox = () -> Optional.ofNullable(messaging.getIfAvailable()).flatMap(Messaging::outbox);
        status = new Inquiry<>(() -> outbox.get().orElseThrow().status());
    }

    /** Every circuit, and the backlog if the application has an outbox. */
    @ReadOperation
    public Map<String, Object> report() {
        Map<String, Object> report = describe(circuits.all());
        if (outbox.get().isPresent()) {
            report.put("outbox", backlog());
        }
        return OperationResponseBody.of(report);
    }

    /** Gives the circuits of this name an order: {@code open}, {@code closed} or {@code none}. */
    @WriteOperation
    public Map<String, Object> force(String circuit, String force) {
        CircuitHandle.Force order = Arrays.stream(CircuitHandle.Force.values())
                .filter(each -> Settings.word(each).equalsIgnoreCase(force))
                .findAny()
                .orElseThrow(() -> refusal("force must be open, closed or none"));
        List<CircuitHandle> named = circuits.named(circuit);
        if (named.isEmpty()) {
            throw refusal("No circuit is named " + Settings.quote(circuit));
        }
        LOG.warn("{}: the Actuator endpoint was told to force the circuit: {}", circuit, Settings.word(order));
        named.forEach(each -> each.force(order));
        return OperationResponseBody.of(describe(named));
    }

    private static InvalidEndpointRequestException refusal(String reason) {
        return new InvalidEndpointRequestException(reason, reason);
    }

    private static Map<String, Object> describe(List<CircuitHandle> circuits) {
        Map<String, Object> report = new LinkedHashMap<>();
        report.put(
                "circuits",
                circuits.stream()
                        .map(each -> new Circuit(
                                each.name(),
                                Settings.word(each.kind()),
                                Settings.word(each.state()),
                                Settings.word(each.forced()),
                                each.waiting(),
                                each.succeeded(),
                                each.failed()))
                        .toList());
        return report;
    }

    private Object backlog() {
        try {
            return status.ask()
                    .<Object>map(RideoutEndpoint::backlog)
                    .orElse(Map.of("unavailable", "The database has not answered"));
        } catch (ExecutionException e) {
            return Map.of("unavailable", Causes.describe(Objects.requireNonNullElse(e.getCause(), e)));
        }
    }

    private static Backlog backlog(Status status) {
        return new Backlog(
                status.destinations().stream()
                        .map(each -> new Destination(
                                each.destination(),
                                each.messages(),
                                each.oldest().toSeconds(),
                                each.deadLetters(),
                                each.parkedKeys()))
                        .toList(),
                status.jobs().stream()
                        .map(each -> new Jobs(
                                each.type(),
                                each.waiting(),
                                each.running(),
                                each.oldest().toSeconds(),
                                each.deadLetters()))
                        .toList(),
                status.unwanted().stream()
                        .map(each -> new Unwanted(
                                each.topic(), each.messages(), each.oldest().toSeconds()))
                        .toList());
    }

    record Circuit(String name, String kind, String state, String forced, int waiting, long succeeded, long failed) {}

    record Backlog(List<Destination> destinations, List<Jobs> jobs, List<Unwanted> unwanted) {}

    record Destination(String name, long messages, long oldestSeconds, long deadLetters, long parkedKeys) {}

    record Jobs(String type, long waiting, long running, long overdueSeconds, long deadLetters) {}

    record Unwanted(String topic, long messages, long oldestSeconds) {}
}
