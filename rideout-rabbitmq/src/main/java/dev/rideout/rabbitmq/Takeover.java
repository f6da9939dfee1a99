package dev.rideout.rabbitmq;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.DefaultConsumer;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.OptionalLong;

/**
 * Picks the one instance that reads a queue in order.
 *
 * <p>The broker frees the lock as soon as a connection breaks, although that reader's handlers may still be running. So
 * a reader also leaves a mark, a queue that only a clean stop deletes. While that is there, the others give it time to
 * come back, or else to interrupt its handlers.
 */
final class Takeover {
    static final Duration DEFAULT_DELAY = Duration.ofSeconds(4);

    enum Result {
        NOT_YET,
        /** Another instance is reading. */
        OCCUPIED,
        AFTER_CLEAN_STOP,
        AFTER_LOSS
    }

    private final Queues queues;
    private final Duration delay;
    private OptionalLong vacantSince = OptionalLong.empty();

    /** For one connection. */
    Takeover(Queues queues, Duration delay) {
        this.queues = queues;
        this.delay = delay;
    }

    /**
     * A quorum queue ignores that a consumer is exclusive, so a lock picks the one. The broker may free the lock before
     * it has requeued the last holder's messages, which it has done once the queues count no consumer. The first look
     * only spares the broker's log a refusal.
     */
    Result attempt(Connection connection, Channel channel, boolean wasReader) throws IOException {
        if (channel.consumerCount(queues.main()) > 0 || isWaitingQueueRead(channel)) {
            vacantSince = OptionalLong.empty();
            return Result.OCCUPIED;
        }
        if (vacantSince.isEmpty()) {
            vacantSince = OptionalLong.of(System.nanoTime());
        }
        boolean marked = Queues.exists(connection, queues.mark());
        if (marked && !wasReader && System.nanoTime() - vacantSince.getAsLong() < delay.toNanos()) {
            return Result.NOT_YET;
        }
        if (!Queues.lock(connection, queues.main())
                || !isVacant(connection, channel, queues.main())
                || !isVacant(connection, channel, queues.waiting().queue())) {
            return Result.OCCUPIED;
        }
        queues.ensure(connection, queues.mark());
        return marked ? Result.AFTER_LOSS : Result.AFTER_CLEAN_STOP;
    }

    private boolean isWaitingQueueRead(Channel channel) throws IOException {
        return channel.consumerCount(queues.waiting().queue()) > 0;
    }

    /**
     * A quorum queue that is slow or still recovering counts no consumer, though one from before the restart may hold
     * messages that it will requeue later. A subscription passes through the queue's log, so the count after it is
     * true, and one without credit takes no message. Only RabbitMQ 3 is known to offer that.
     */
    private static boolean isVacant(Connection connection, Channel channel, String queue) throws IOException {
        if (!Queues.version(connection).startsWith("3.")) {
            return channel.consumerCount(queue) == 0;
        }
        Map<String, Object> noCredit = Map.of("x-credit", Map.of("credit", 0L, "drain", false));
        Channel trial = Queues.channel(connection);
        String tag = trial.basicConsume(queue, false, noCredit, new DefaultConsumer(trial));
        boolean alone = trial.consumerCount(queue) == 1;
        trial.basicCancel(tag);
        Queues.close(trial);
        return alone;
    }
}
