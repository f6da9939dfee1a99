package dev.rideout.outbox;

import dev.rideout.outbox.store.Registry;
import dev.rideout.outbox.store.Store;
import dev.rideout.outbox.store.Text;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Set;

/**
 * Takes destinations and topics away. Relays only ever add them, since relays differ during a deploy. So change every
 * relay first: one that starts with the old settings registers them again.
 *
 * <pre>{@code
 * outbox.destinations().remove("legacy", false);
 * }</pre>
 */
public final class Destinations {
    private final Store store;

    Destinations(Store store) {
        this.store = store;
    }

    /**
     * Removes a destination, and returns how many of its messages and dead letters were discarded.
     *
     * @throws IllegalArgumentException if there is none of that name
     * @throws IllegalStateException if it has any, and {@code discard} is false. Nothing is changed
     */
    public long remove(String name, boolean discard) throws SQLException {
        return store.transaction(sql -> Registry.replace(sql, name, Set.of(), discard));
    }

    /** Gives a destination exactly these topics. Its messages of other topics are treated as {@link #remove} does. */
    public long setTopics(String name, Collection<String> topics, boolean discard) throws SQLException {
        if (topics.isEmpty()) {
            throw new IllegalArgumentException("Name at least one topic, or remove the destination.");
        }
        topics.forEach(topic -> Text.name("topic", topic));
        return store.transaction(sql -> Registry.replace(sql, name, Set.copyOf(topics), discard));
    }

    /** Deletes the messages of a topic that relays have set aside because no destination wants them. */
    public long discardUnwanted(String topic) throws SQLException {
        return store.transaction(sql -> Registry.discardUnwanted(sql, topic));
    }
}
