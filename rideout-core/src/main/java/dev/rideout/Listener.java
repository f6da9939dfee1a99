package dev.rideout;

/**
 * Receives events in order, one at a time, off the caller's thread. It may block or throw: only its own events are
 * delayed or dropped. Implementations registered with {@link java.util.ServiceLoader} hear every dependency, through
 * one instance for each.
 *
 * <pre>{@code
 * Listener pager = event -> { if (event instanceof Event.Alert alert) page(alert.message()); };
 * }</pre>
 */
@FunctionalInterface
public interface Listener {
    /** Handles one event. */
    void on(Event event);

    /** Called once as this listener is added to a circuit, on the thread that adds it, so it must not block. */
    default void watch(CircuitHandle circuit) {}

    /** Called once as that circuit's owner is closed. Its last events may still follow. */
    default void unwatch(CircuitHandle circuit) {}
}
