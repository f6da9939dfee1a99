package dev.rideout.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.Clock;
import dev.rideout.spi.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** One pass over the dead letters that were open when it began, oldest first. */
final class DeadScan implements AutoCloseable {
    private static final Duration LONGEST = Duration.ofMinutes(1);
    private static final Duration POLL = Duration.ofMillis(100);

    private final Consumer<byte[], byte[]> reader;
    private final Admin admin;
    private final GroupTopics topics;
    private final TopicPartition dead;
    private final TopicPartition marks;
    private final Deadline deadline = Deadline.after(Clock.system(), LONGEST);
    /** Counted from {@link #first}. */
    private final BitSet settled = new BitSet();

    private final Queue<ConsumerRecord<byte[], byte[]>> fetched = new ArrayDeque<>();
    /** Marks carry it, so that those of a deleted topic hide nothing in its successor. */
    private byte[] topicId = new byte[0];

    private long first;
    private long next;
    private long end;
    /** The marks before this offset are of letters that have been deleted. It is 0 if there are no such marks. */
    private long marksNeededFrom;

    DeadScan(ConsumerSettings settings, GroupTopics topics) throws IOException {
        this.topics = topics;
        dead = new TopicPartition(topics.dead(), 0);
        marks = new TopicPartition(topics.settled(), 0);
        Connector.knock(settings.writing());
        admin = Admin.create(settings.writing().forAdmin());
        try {
            reader = new KafkaConsumer<>(settings.forBrowsing());
        } catch (RuntimeException e) {
            admin.close(Duration.ZERO);
            throw e;
        }
    }

    void begin() throws IOException, ExecutionException, InterruptedException {
        Optional<TopicDescription> topic = Clients.describe(admin, topics.dead());
        if (topic.isEmpty()) {
            return;
        }
        topicId = topic.get().topicId().toString().getBytes(UTF_8);
        first = startOf(dead);
        end = endOf(dead);
        if (Clients.describe(admin, topics.settled()).isPresent()) {
            readMarks();
        }
        next = first + settled.nextClearBit(0);
    }

    private void readMarks() throws IOException {
        boolean anyNeeded = false;
        long last = endOf(marks);
        for (long at = startOf(marks); at < last; at = reader.position(marks)) {
            for (ConsumerRecord<byte[], byte[]> mark : read(marks, at)) {
                if (Format.isLater(mark.headers())) {
                    throw new IOException("A mark in " + topics.settled() + " " + Format.LATER
                            + ", so it can't tell which dead letters are open. Use a later Rideout");
                }
                String text = mark.value() == null ? "" : new String(mark.value(), UTF_8);
                long offset = text.matches("\\d{1,18}") ? Long.parseLong(text) : -1;
                boolean needed = Arrays.equals(mark.key(), topicId) && offset >= first;
                if (needed && offset < end) {
                    settled.set(index(offset));
                }
                anyNeeded |= needed;
                if (!anyNeeded) {
                    marksNeededFrom = mark.offset() + 1;
                }
            }
        }
    }

    /** Null after the last. */
    @Nullable
    Envelope next() throws IOException {
        while (!fetched.isEmpty() || next < end) {
            checkTime();
            ConsumerRecord<byte[], byte[]> record = fetched.poll();
            if (record == null) {
                fetched.addAll(read(dead, next));
                next = reader.position(dead);
            } else if (record.offset() < end && !settled.get(index(record.offset()))) {
                return new Envelope(record, topics);
            }
        }
        return null;
    }

    /** Whether a letter with this id has been written since the pass began. It ends the pass. */
    boolean hasNewLetter(String id) throws IOException, ExecutionException, InterruptedException {
        if (Clients.describe(admin, topics.dead()).isEmpty()) {
            return false;
        }
        fetched.clear();
        next = Math.max(end, startOf(dead));
        end = endOf(dead);
        for (Envelope letter = next(); letter != null; letter = next()) {
            if (letter.id().equals(id)) {
                return true;
            }
        }
        return false;
    }

    /** The letter with its key, value and headers, unless it only points to a record that Kafka no longer keeps. */
    Optional<Envelope> withBody(Envelope letter) throws IOException, ExecutionException, InterruptedException {
        Envelope.Place place = letter.bodyAt().orElse(null);
        if (place == null) {
            return Optional.of(letter);
        }
        return firstFrom(new TopicPartition(place.topic(), place.partition()), place.offset())
                .filter(record -> record.offset() == place.offset())
                .filter(record -> new Envelope(record, topics).id().equals(letter.id()))
                .map(letter::withBody);
    }

    /** The record at this offset, or the next that Kafka has. */
    Optional<ConsumerRecord<byte[], byte[]>> firstFrom(TopicPartition partition, long offset)
            throws IOException, ExecutionException, InterruptedException {
        if (Clients.describe(admin, partition.topic())
                .filter(topic -> partition.partition() < topic.partitions().size())
                .isEmpty()) {
            return Optional.empty();
        }
        long last = endOf(partition);
        for (long at = Math.max(offset, startOf(partition)); at < last; at = reader.position(partition)) {
            List<ConsumerRecord<byte[], byte[]>> records = read(partition, at);
            if (!records.isEmpty()) {
                return Optional.of(records.get(0));
            }
        }
        return Optional.empty();
    }

    Admin admin() {
        return admin;
    }

    /** Records that the letter was replayed or discarded. */
    void settle(Envelope letter, CopyWriter writer) throws IOException, InterruptedException {
        long offset = letter.place().offset();
        var mark = new ProducerRecord<>(
                topics.settled(), 0, topicId, Long.toString(offset).getBytes(UTF_8));
        Format.stamp(mark.headers());
        if (!writer.write(mark)) {
            throw new IOException("The max.message.bytes of " + topics.settled() + " is too small for any record");
        }
        settled.set(index(offset));
    }

    /** Deletes the letters before the oldest open one, and the marks of those that an earlier pass deleted. */
    void trim() throws InterruptedException {
        int count = settled.nextClearBit(0);
        if (count > 0) {
            deleteBefore(dead, first + count);
        }
        if (marksNeededFrom > 0) {
            deleteBefore(marks, marksNeededFrom);
        }
    }

    private void deleteBefore(TopicPartition partition, long offset) throws InterruptedException {
        try {
            admin.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(offset)))
                    .all()
                    .get();
        } catch (ExecutionException refused) {
            // They take up room, but a letter's mark stays for as long as the letter does.
        }
    }

    private List<ConsumerRecord<byte[], byte[]>> read(TopicPartition partition, long offset) throws IOException {
        checkTime();
        if (!reader.assignment().contains(partition) || reader.position(partition) != offset) {
            reader.assign(List.of(partition));
            reader.seek(partition, offset);
        }
        return reader.poll(POLL).records(partition);
    }

    private void checkTime() throws IOException {
        if (deadline.passed()) {
            throw new IOException(
                    "Going through " + topics.dead() + " took more than a minute. What was done stays done");
        }
    }

    private int index(long offset) {
        return Math.toIntExact(offset - first);
    }

    private long startOf(TopicPartition partition) {
        return Objects.requireNonNull(
                reader.beginningOffsets(List.of(partition)).get(partition));
    }

    private long endOf(TopicPartition partition) {
        return Objects.requireNonNull(reader.endOffsets(List.of(partition)).get(partition));
    }

    @Override
    public void close() {
        try {
            Clients.close(reader, Duration.ofSeconds(1));
        } finally {
            admin.close(Duration.ZERO);
        }
    }
}
