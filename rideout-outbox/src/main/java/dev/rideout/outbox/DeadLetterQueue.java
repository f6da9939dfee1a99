package dev.rideout.outbox;

import java.io.IOException;
import java.util.List;
import java.util.Set;

/**
 * The dead letters that one consumer has left in its broker. A letter's {@code destination} is the consumer's name, and
 * its {@code topic} is where it came from. Every call ends in bounded time and memory.
 *
 * <pre>{@code
 * try (DeadLetterQueue dead = KafkaDeadLetters.of(settings, "shipping")) {
 *     dead.retry(Set.of(dead.list(1).get(0).id()));
 * }
 * }</pre>
 */
public interface DeadLetterQueue extends AutoCloseable {
    /** How often one message can be replayed. */
    int MOST_REPLAYS = 3;

    /**
     * What a replay did.
     *
     * @param replayed the number that were handed back to the consumer
     * @param spent the number that stay, since they have been replayed {@link #MOST_REPLAYS} times or, on
     *     RabbitMQ, their headers leave no room to count a replay
     */
    record Replay(long replayed, long spent) {}

    /** The oldest that have been neither replayed nor discarded. It changes nothing. */
    List<DeadLetter> list(int limit) throws IOException;

    /** The letters with this id, whole. It changes nothing. */
    List<DeadLetter.Whole> show(String id) throws IOException;

    /** Hands these back to this consumer alone, with all their attempts. */
    Replay retry(Set<String> ids) throws IOException;

    /** Hands back the oldest, up to the limit. One that fails again meanwhile isn't met a second time. */
    Replay retryOldest(int limit) throws IOException;

    /** Gives these up for good, and returns how many there were. */
    long discard(Set<String> ids) throws IOException;

    @Override
    void close();
}
