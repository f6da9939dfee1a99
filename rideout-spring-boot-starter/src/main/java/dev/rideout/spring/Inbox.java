package dev.rideout.spring;

/**
 * Gives a message its effect once, by recording its id in the current Spring transaction.
 *
 * <pre>{@code
 * inbox.once("shipping", delivery.id(), () -> shipments.save(new Shipment(order)));
 * }</pre>
 */
public interface Inbox {
    /**
     * Runs the work unless this consumer has had the id, and says whether it ran. If the work throws, or its JPA changes
     * can't be flushed, the whole transaction is marked for rollback.
     *
     * @throws org.springframework.transaction.IllegalTransactionStateException unless a writing transaction is open on
     *     the inbox's data source
     */
    boolean once(String consumer, String id, Runnable work);
}
