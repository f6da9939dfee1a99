package dev.rideout.outbox;

import dev.rideout.Policy;
import java.util.concurrent.CompletionStage;

/**
 * Where a {@link Relay} sends messages. The relay keeps the order, counts attempts, backs off and runs the circuit, so
 * a destination makes one attempt and tells the truth about it. It never has two messages of one key at a time.
 *
 * <pre>{@code
 * Destination audit = delivery -> client.publish(delivery.payload()).handle(
 *         (receipt, failure) -> failure == null ? Outcome.delivered() : Outcome.of(failure));
 * }</pre>
 */
@FunctionalInterface
public interface Destination extends AutoCloseable {
    /**
     * Called once, before anything is sent. It must succeed while the server is down.
     *
     * @param name the name that the destination is registered under
     * @param policy its policy, whose {@code attempt-timeout} and {@code max-concurrent} may concern the destination
     */
    default void start(String name, Policy policy) {}

    /**
     * Makes one attempt. One thread makes all calls, so this must not wait for the server. The stage must complete in
     * bounded time whatever the server does; its dependents don't block. An exception, thrown or in the stage, counts
     * as {@link Outcome#of}.
     */
    CompletionStage<Outcome> send(Delivery delivery);

    /**
     * Called again and again during an outage, on a thread that may block: returns if the server is back, and throws
     * if not. Without it, the next messages find out.
     */
    default void probe() throws Exception {}

    /** How many attempts may be under way at once, unless the policy's {@code max-concurrent} says otherwise. */
    default int concurrency() {
        return 16;
    }

    /** Releases the client, within a few seconds whatever the server does. */
    @Override
    default void close() {}
}
