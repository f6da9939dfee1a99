package dev.rideout.outbox;

import dev.rideout.outbox.job.DeadJobs;
import dev.rideout.outbox.store.DeadTable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * A choice of dead letters. It is immutable, and reads the database only when asked to list, show, retry, discard or park.
 * Dead jobs are at the destination {@code jobs}, with their type as the topic.
 *
 * <pre>{@code
 * for (DeadLetter letter : outbox.deadLetters().at("billing").list(20)) System.out.println(letter.error());
 * outbox.deadLetters().at("billing").withId(id).retry();
 * }</pre>
 */
public final class DeadLetters {
    private static final int MOST_LISTED = 10_000;
    private static final int MOST_SHOWN = 16;

    private final DeadTable table;
    private final DeadJobs jobs;

    DeadLetters(DeadTable table) {
        this.table = table;
        jobs = new DeadJobs(table);
    }

    /** Only those of this destination. A name that isn't registered throws {@link IllegalArgumentException} on use. */
    public DeadLetters at(String destination) {
        return new DeadLetters(new DeadTable(table.store(), destination, table.topic(), table.id()));
    }

    /** Only those of this topic. */
    public DeadLetters ofTopic(String topic) {
        return new DeadLetters(new DeadTable(table.store(), table.destination(), topic, table.id()));
    }

    /** Only this message, which may be a dead letter at several destinations. */
    public DeadLetters withId(String id) {
        return new DeadLetters(new DeadTable(table.store(), table.destination(), table.topic(), id));
    }

    /** The first ones, up to 10,000, by destination and in the order of their queue. Jobs come last. */
    public List<DeadLetter> list(int limit) throws SQLException {
        if (limit < 1 || limit > MOST_LISTED) {
            throw new IllegalArgumentException("The limit must be from 1 to " + MOST_LISTED + ", not " + limit);
        }
        List<DeadLetter> found = new ArrayList<>(table.list(limit));
        found.addAll(jobs.list(limit - found.size()));
        return found;
    }

    /** The first 16, with their payloads. */
    public List<DeadLetter.Whole> show() throws SQLException {
        List<DeadLetter.Whole> found = new ArrayList<>(table.show(MOST_SHOWN));
        found.addAll(jobs.show(MOST_SHOWN - found.size()));
        return found;
    }

    /** Puts them back with all their attempts, in front of the messages that waited for them. Returns how many. */
    public long retry() throws SQLException {
        return table.remove(true) + jobs.remove(true);
    }

    /** Deletes them for good, and lets their keys go on. Returns how many. */
    public long discard() throws SQLException {
        return table.remove(false) + jobs.remove(false);
    }

    /**
     * Makes a dead letter of the message {@linkplain #withId with this id}, at each chosen destination where it is still
     * to be delivered. Its key's later messages wait until it is retried or discarded. An attempt that is under way may
     * still deliver it. A job is parked only while it waits for a run.
     *
     * @return at how many destinations it was parked
     * @throws IllegalStateException if no id was chosen
     */
    public long park() throws SQLException {
        return park(true);
    }

    /** Like {@link #park()}, but its key's later messages go on without it. */
    public long parkAndCarryOn() throws SQLException {
        return park(false);
    }

    private long park(boolean holdsKey) throws SQLException {
        if (table.id() == null) {
            throw new IllegalStateException("Choose the message to park with withId. Nothing was changed.");
        }
        return table.park(holdsKey) + jobs.park();
    }
}
