package dev.rideout.outbox;

import dev.rideout.outbox.store.Text;
import java.time.Duration;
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

    /** Its topic is the type, and its key the unique key. */
    final Message content;

    final Duration delay;

    private Job(Message content, Duration delay) {
        this.content = content;
        this.delay = delay;
    }

    /** An empty job that is due at once, of a type of up to 255 characters. */
    public static Job of(String type) {
        return new Job(Message.to(checkedType(type)), Duration.ZERO);
    }

    /** The payload, which is copied. */
    public Job payload(byte[] bytes) {
        return new Job(content.payload(bytes), delay);
    }

    /** The payload, as UTF-8. */
    public Job payload(String text) {
        return new Job(content.payload(text), delay);
    }

    /** Sets a header, such as {@code traceparent}. Its name must be valid in HTTP too. */
    public Job header(String name, String value) {
        return new Job(content.header(name, value), delay);
    }

    /** Sets several headers, such as those that a tracing library has injected. */
    public Job headers(Map<String, String> more) {
        return new Job(content.headers(more), delay);
    }

    /** How long after it was added the job is due, on the database's clock. */
    public Job delay(Duration delay) {
        if (delay.isNegative() || delay.compareTo(LONGEST_DELAY) > 0) {
            throw new IllegalArgumentException(
                    "A job's delay must be from 0 to " + LONGEST_DELAY.toDays() + " days, not " + delay);
        }
        return new Job(content, delay);
    }

    /** Drops this job if one of the same type and key is still waiting for its first run. */
    public Job uniqueKey(String key) {
        return new Job(content.key(comparable("unique key", key)), delay);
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
