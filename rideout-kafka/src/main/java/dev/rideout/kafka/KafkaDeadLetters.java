package dev.rideout.kafka;

import dev.rideout.outbox.DeadLetter;
import dev.rideout.outbox.DeadLetterQueue;
import dev.rideout.spi.Settings;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The dead letters of a {@link RetryingKafkaConsumer}'s group. It has clients only during a call, and a call that has
 * taken a minute fails.
 *
 * <pre>{@code
 * try (DeadLetterQueue dead = KafkaDeadLetters.of(Map.of("bootstrap.servers", servers), "shipping")) {
 *     dead.retryOldest(100);
 * }
 * }</pre>
 */
public final class KafkaDeadLetters implements DeadLetterQueue {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaDeadLetters.class);
    private static final int MOST_SHOWN = 10;

    private static final Duration PARKING_TIME = Duration.ofSeconds(15);

    /** What came of asking to park a record. */
    public enum Parked {
        /** It is a dead letter, and its partition has moved on. */
        YES,
        /** It was handled meanwhile, or went to a retry topic, and its partition has moved on. */
        NO_LONGER_BLOCKING,
        /** No consumer has parked it within 15 s. The request stands, also for one that starts later. */
        NOT_YET
    }

    private interface Work<T> {
        T run(DeadScan scan, CopyWriter writer) throws IOException, ExecutionException, InterruptedException;
    }

    private final ConsumerSettings settings;
    private final GroupTopics topics;

    private KafkaDeadLetters(ConsumerSettings settings, GroupTopics topics) {
        this.settings = settings;
        this.topics = topics;
    }

    /**
     * Checks the settings, which are as for {@link RetryingKafkaConsumer#builder}. It connects to nothing.
     *
     * @throws IllegalArgumentException if a setting or the group's name is bad
     */
    public static KafkaDeadLetters of(Map<String, ?> clientSettings, String group) {
        return new KafkaDeadLetters(new ConsumerSettings(clientSettings), new GroupTopics(group));
    }

    @Override
    public List<DeadLetter> list(int limit) throws IOException {
        checkLimit(limit);
        return scan((scan, writer) -> {
            List<DeadLetter> letters = new ArrayList<>();
            for (Envelope letter; letters.size() < limit && (letter = scan.next()) != null; ) {
                letters.add(letter.letter(topics.group()));
            }
            return letters;
        });
    }

    /** The oldest ten, should more have this id. */
    @Override
    public List<DeadLetter.Whole> show(String id) throws IOException {
        return scan((scan, writer) -> {
            List<DeadLetter.Whole> letters = new ArrayList<>();
            for (Envelope letter; letters.size() < MOST_SHOWN && (letter = scan.next()) != null; ) {
                if (letter.id().equals(id)) {
                    letters.add(whole(scan, letter).whole(topics.group()));
                }
            }
            return letters;
        });
    }

    @Override
    public Replay retry(Set<String> ids) throws IOException {
        return replay(ids::contains, Long.MAX_VALUE);
    }

    @Override
    public Replay retryOldest(int limit) throws IOException {
        checkLimit(limit);
        return replay(id -> true, limit);
    }

    private Replay replay(Predicate<String> chosen, long limit) throws IOException {
        return scan((scan, writer) -> {
            long replayed = 0;
            long spent = 0;
            for (Envelope letter; replayed < limit && (letter = scan.next()) != null; ) {
                if (!chosen.test(letter.id())) {
                    continue;
                }
                if (letter.isOfLaterFormat()) {
                    throw new IOException("The dead letter " + letter.id() + " stays, since it " + Format.LATER
                            + ". Replay it with a later Rideout");
                }
                if (letter.replays() >= MOST_REPLAYS) {
                    spent++;
                    continue;
                }
                // In this order, a crash between the two leaves a duplicate and loses nothing.
                if (!writer.write(whole(scan, letter).toReplay(topics))) {
                    throw new IOException("The dead letter " + letter.id() + " stays, since it is too large for "
                            + topics.replay() + ". Raise that topic's max.message.bytes");
                }
                scan.settle(letter, writer);
                replayed++;
            }
            scan.trim();
            return new Replay(replayed, spent);
        });
    }

    @Override
    public long discard(Set<String> ids) throws IOException {
        return scan((scan, writer) -> {
            long discarded = 0;
            for (Envelope letter = scan.next(); letter != null; letter = scan.next()) {
                if (ids.contains(letter.id())) {
                    scan.settle(letter, writer);
                    discarded++;
                }
            }
            scan.trim();
            return discarded;
        });
    }

    /**
     * Has the group make a dead letter of the record with this id, which one of its partitions is waiting for. A
     * handler that is running is interrupted, and the record is parked once that has returned.
     *
     * @throws IllegalArgumentException unless exactly one partition waits for such a record
     */
    public Parked park(String id) throws IOException {
        return park(partition -> true, id::equals, "with the id " + Settings.quote(id));
    }

    /** Like {@link #park(String)}, for whichever record this partition is waiting for. */
    public Parked park(String topic, int partition) throws IOException {
        TopicPartition chosen = new TopicPartition(topic, partition);
        return park(chosen::equals, id -> true, "in partition " + partition + " of " + Settings.quote(topic));
    }

    private Parked park(Predicate<TopicPartition> partitions, Predicate<String> ids, String which) throws IOException {
        return scan((scan, writer) -> {
            Parking parking = new Parking(scan, topics);
            List<Envelope> found = parking.firstRecords(partitions).stream()
                    .filter(record -> ids.test(record.id()))
                    .toList();
            if (found.size() != 1) {
                List<Envelope.Place> places =
                        found.stream().map(Envelope::place).toList();
                throw new IllegalArgumentException("The group " + topics.group() + " is waiting for "
                        + (found.isEmpty()
                                ? "no record " + which + "."
                                : "several records " + which + ": " + places + ". Name the topic and the partition.")
                        + " Nothing was changed.");
            }
            Envelope record = found.get(0);
            if (!parking.request(record, PARKING_TIME)) {
                return Parked.NOT_YET;
            }
            return scan.hasNewLetter(record.id()) ? Parked.YES : Parked.NO_LONGER_BLOCKING;
        });
    }

    /** Nothing is open between calls. */
    @Override
    public void close() {}

    private static Envelope whole(DeadScan scan, Envelope letter)
            throws IOException, ExecutionException, InterruptedException {
        return scan.withBody(letter)
                .orElseThrow(() -> new IOException("The dead letter " + letter.id()
                        + " only points to its record, which Kafka no longer keeps. It can only be discarded"));
    }

    private <T> T scan(Work<T> work) throws IOException {
        try (DeadScan scan = new DeadScan(settings, topics);
                CopyWriter writer = new CopyWriter(settings.writing(), topics, LOG::warn)) {
            scan.begin();
            return work.run(scan, writer);
        } catch (ExecutionException | KafkaException e) {
            throw new IOException("Could not use the dead letters in " + topics.dead() + ": " + Notices.describe(e), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while going through " + topics.dead());
        }
    }

    private static void checkLimit(int limit) {
        if (limit < 0) {
            throw new IllegalArgumentException("A limit can't be negative, and this one is " + limit);
        }
    }
}
