package dev.rideout.jdbc.endpoint;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import dev.rideout.spi.Probe;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The circuit for a primary that is up but read-only. Only writers wait here, while its prober looks for a server that
 * takes writes: the same one after maintenance, or another after a switchover.
 */
public final class WriteCircuit implements AutoCloseable {
    private final Endpoint endpoint;
    private final Probe probe;
    private volatile Gate gate;
    private volatile @Nullable SQLException refusal;

    WriteCircuit(Endpoint endpoint, Probe probe) {
        this.endpoint = endpoint;
        this.probe = probe;
        this.gate = newGate();
    }

    private Gate newGate() {
        // It is isolated, so that meters, health checks and operators see one circuit, and that one closed.
        return Gate.builder(endpoint.name(), endpoint.policy())
                .ownerBoundsWaiting()
                .isolated()
                .clock(endpoint.clock())
                .probe(probe)
                .listener(this::report)
                .build();
    }

    private void report(Event event) {
        if (event instanceof Event.ProbeFailed && !endpoint.isAway()) {
            endpoint.emit(event);
        } else if (event instanceof Event.Alert alert) {
            endpoint.alert(
                    alert.kind(),
                    alert.kind() == Event.Alert.Kind.RECOVERED
                            ? "A server takes writes again."
                            : "The primary is read-only, and no other server takes writes. Reads go on. Writes fail "
                                    + "at once until one does.");
        }
    }

    /** The error for a server that is read-only where a writable one is needed. */
    static SQLException noWritableServer(String database) {
        return new SQLTransientConnectionException(
                "No server of " + database + " takes writes. To connect to a read-only one, set rideout.role=any.",
                "08001");
    }

    /** The primary was found read-only, by a write that it refused with this error, or else at a handshake. */
    void foundReadOnly(@Nullable SQLException failure) {
        if (failure != null) {
            refusal = failure;
        }
        if (!isAway()) {
            CompletableFuture<Permit> admission = admit(Deadline.after(endpoint.clock(), Duration.ZERO));
            if (!admission.cancel(false) && !admission.isCompletedExceptionally()) {
                admission.join().unreachable(failure != null ? failure : noWritableServer(endpoint.name()));
            }
        }
    }

    /** Ends the permit of a writer who got a read-only link. */
    public void stillReadOnly(Permit permit) {
        permit.unreachable(noWritableServer(endpoint.name()));
    }

    public CompletableFuture<Permit> admit(Deadline deadline) {
        return gate.admit(deadline);
    }

    /** Whether no server is known to take writes. */
    public boolean isAway() {
        CircuitState state = gate.state();
        return state != CircuitState.CLOSED && state != CircuitState.RAMPING;
    }

    /** Whether that has lasted so long that writers no longer wait. */
    public boolean isOpen() {
        return gate.state() == CircuitState.OPEN;
    }

    /** The vendor's error for the last write that was refused. */
    public @Nullable SQLException refusal() {
        return refusal;
    }

    /** Stops the prober, and forgets what it knew. */
    void reset() {
        Gate old = gate;
        gate = newGate();
        old.close();
    }

    @Override
    public void close() {
        gate.close();
    }
}
