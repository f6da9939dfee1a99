package dev.rideout.outbox;

/**
 * Your code for one message. Returning acknowledges it, and an exception counts as {@link Outcome#of}. It may see a
 * message more than once, and runs on several threads, though never on two for one key.
 *
 * <pre>{@code
 * Handler audit = delivery -> log.append(delivery.id(), delivery.text());
 * }</pre>
 */
@FunctionalInterface
public interface Handler {
    /** Has the message's effect. */
    void handle(Delivery delivery) throws Exception;
}
