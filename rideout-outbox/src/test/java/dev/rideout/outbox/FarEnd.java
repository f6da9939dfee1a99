package dev.rideout.outbox;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What {@link DestinationConformance} needs of the server behind a destination. Each test opens one of its own. */
public interface FarEnd extends AutoCloseable {
    /** A message as a receiver reads it. A missing key or type is null. The headers may include the transport's own. */
    @SuppressWarnings("ArrayRecordComponent")
    record Arrival(String id, String key, String type, Map<String, String> headers, byte[] payload) {}

    /** A topic that has a place to go, and that no other test uses. The same in every call. */
    String topic();

    /**
     * A subscription with a new destination, such as {@code Subscription.of(name, attempts.watch(destination))}. Also
     * called while the server is down.
     */
    Subscription subscription(String name, Attempts attempts) throws Exception;

    /**
     * All that has arrived so far for this far end's topics, duplicates included, in order within a key. Called again
     * and again, but only while the server is up.
     */
    List<Arrival> arrivals() throws Exception;

    /** Ends the server without warning. What it has acknowledged survives. */
    void kill() throws Exception;

    /** Starts the server again at the same address, and returns when it serves. */
    void start() throws Exception;

    /** The message, changed so that every attempt at it is {@link Outcome.Failed}. Its topic and key stay. */
    Message refused(Message message) throws Exception;

    /** A fresh topic that is {@link Outcome.Unroutable} until {@link #makePlace}, if this destination has such. */
    default Optional<String> placelessTopic() throws Exception {
        return Optional.empty();
    }

    /** Creates the queue, binding or topic that {@link #placelessTopic} lacks. */
    default void makePlace(String topic) throws Exception {
        throw new UnsupportedOperationException();
    }

    /** The server is up when this is called, so that the next test can share it. */
    @Override
    void close() throws Exception;
}
