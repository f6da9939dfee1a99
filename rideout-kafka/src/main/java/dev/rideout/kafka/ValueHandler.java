package dev.rideout.kafka;

import dev.rideout.outbox.Delivery;
import org.jspecify.annotations.Nullable;

/**
 * Your code for one record and its deserialized value. It counts as a {@link dev.rideout.outbox.Handler} does.
 *
 * <pre>{@code
 * builder.start(new IntegerDeserializer(), (delivery, amount) -> ledger.add(delivery.id(), amount));
 * }</pre>
 */
@FunctionalInterface
public interface ValueHandler<T extends @Nullable Object> {
    /**
     * Has the record's effect.
     *
     * @param value what the deserializer returned, which for a record without a value is usually null
     */
    void handle(Delivery delivery, T value) throws Exception;
}
