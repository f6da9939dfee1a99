package dev.rideout.outbox;

import dev.rideout.outbox.job.RecurringJobs;
import dev.rideout.outbox.store.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;

/**
 * Work for a {@link Worker} to do once your transaction has committed. It is immutable: each method returns a changed
 * copy, or throws {@link IllegalArgumentException} for a value that can't be stored.
 *
 * <pre>{@code
 * outbox.add(connection, Job.of("reindex").payload(productId).uniqueKey(productId).delay(Duration.ofSeconds(5)));
 * }</pre>
 */
public final class Job {
    private static final Duration LONGEST_DELAY = Duration.ofDays(3650);
    private static final Instant LATEST = Instant.parse("9999-12-31T23:59:59Z");

    /** Its topic is the type, and its key the unique key. */
    final Message content;

    final Duration delay;
    final Instant at;

    private Job(Message content, Duration delay, Instant at) {
        this.content = content;
        this.delay = delay;
        this.at = at;
    }

    /** An empty job that is due at once, of a type of up to 255 characters. */
    public static Job of(String type) {
        return new Job(Message.to(checkedType(type)), Duration.ZERO, Instant.EPOCH);
    }

    /** The payload, which is copied. */
    public Job payload(byte[] bytes) {
        return new Job(content.payload(bytes), delay, at);
    }

    /** The payload, as UTF-8. */
    public Job payload(String text) {
        return new Job(content.payload(text), delay, at);
    }

    /** Sets a header, such as {@code traceparent}. Its name must be valid in HTTP too. */
    public Job header(String name, String value) {
        return new Job(content.header(name, value), delay, at);
    }

    /** Sets several headers, such as those that a tracing library has injected. */
    public Job headers(Map<String, String> more) {
        return new Job(content.headers(more), delay, at);
    }

    /** How long after it was added the job is due, on the database's clock. It replaces an instant. */
    public Job delay(Duration delay) {
        return new Job(content, checkedDelay(delay), Instant.EPOCH);
    }

    /** When the job is due, on the database's clock. One in the past is due at once. It replaces a delay. */
    public Job at(Instant instant) {
        if (instant.isAfter(LATEST)) {
            throw new IllegalArgumentException("A job must be due before the year 10000, not at " + instant);
        }
        return new Job(content, Duration.ZERO, instant.isBefore(Instant.EPOCH) ? Instant.EPOCH : instant);
    }

    /** Drops this job if one of the same type and key is still waiting for its first run. */
    public Job uniqueKey(String key) {
        if (key.equals(RecurringJobs.SLOT)) {
            throw new IllegalArgumentException("The unique key " + key + " is kept for recurring jobs.");
        }
        return new Job(content.key(checkedKey(key)), delay, at);
    }

    static Duration checkedDelay(Duration delay) {
        if (delay.isNegative() || delay.compareTo(LONGEST_DELAY) > 0) {
            throw new IllegalArgumentException(
                    "A job's delay must be from 0 to " + LONGEST_DELAY.toDays() + " days, not " + delay);
        }
        return delay;
    }

    static String checkedKey(String key) {
        return comparable("unique key", key);
    }

    static String checkedType(String type) {
        return comparable("job's type", type);
    }

    private static String comparable(String what, String text) {
        if (Text.name(what, text).endsWith(" ")) {
            throw new IllegalArgumentException(
                    "A " + what + " can't end in a space, which MariaDB and MySQL ignore when they compare.");
        }
        return text;
    }
}
