package dev.rideout.rabbitmq;

import org.jspecify.annotations.Nullable;

/**
 * One delivery that is unacknowledged.
 *
 * @param tier the consumer's own queue that it came from; null for the main queue
 */
record Receipt(Session session, long tag, Queues.@Nullable Tier tier) {
    boolean isOfCopy() {
        return tier != null;
    }

    /** Doesn't wait. If it fails, the connection ends and the message comes again. */
    void acknowledge() {
        var unused = session.link().tell(connection -> {
            session.channel().basicAck(tag, false);
            return true;
        });
    }
}
