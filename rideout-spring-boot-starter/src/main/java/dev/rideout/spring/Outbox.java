package dev.rideout.spring;

import dev.rideout.outbox.Job;
import dev.rideout.outbox.Message;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Adds messages and jobs to the current Spring transaction, so that they commit with its rows or not at all.
 *
 * <pre>{@code
 * orders.save(order);
 * outbox.add("orders", order.customer(), new OrderPlaced(order.id()));
 * }</pre>
 *
 * <p>Every method throws {@link org.springframework.transaction.IllegalTransactionStateException} unless a writing
 * transaction is open on the outbox's data source. Any other failure marks that transaction for rollback. A JPA
 * persistence context is flushed first, so that its rows are locked before the message takes its place in the order.
 */
public interface Outbox {
    /** Adds a message as it is, and returns its id. */
    String add(Message message);

    /**
     * Adds a message, and returns its id. A {@code String} or {@code byte[]} is the payload as it is. Anything else is
     * written as JSON by the application's mapper, and its class's simple name is the message's type.
     */
    String add(String topic, @Nullable String key, Object payload);

    /** Adds a job as it is. Returns false if it was dropped, because one with its unique key is waiting. */
    boolean enqueue(Job job);

    /** Adds a job, whose payload is written as a message's is. */
    void enqueue(String type, Object payload);

    /** Adds a job as it is, and returns its id, or nothing if one with its unique key is waiting. */
    Optional<String> schedule(Job job);

    /** As {@link #schedule(Job)}, with a payload that is written as a message's is. */
    Optional<String> schedule(Job job, Object payload);

    /** Deletes a job that is waiting for a run. Returns false if there is none, or it is running or a dead letter. */
    boolean cancel(String type, String id);

    /** As {@link #cancel}, for every waiting job that was added with this unique key. */
    boolean cancelByKey(String type, String uniqueKey);
}
