package dev.rideout.kafka;

import dev.rideout.Clock;
import dev.rideout.spi.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/**
 * Asks a group to park the first record of a partition. Only the partition's owner can move its offset, so the request
 * is left for it: as an offset, with the record's id, of a group that has no members.
 */
record Parking(DeadScan scan, GroupTopics topics) {
    private static final Duration BETWEEN_LOOKS = Duration.ofMillis(100);

    /** The records that their partitions wait for. */
    List<Envelope> firstRecords(Predicate<TopicPartition> chosen)
            throws IOException, ExecutionException, InterruptedException {
        List<Envelope> found = new ArrayList<>();
        for (String group : List.of(topics.group(), topics.copiesGroup())) {
            for (var committed : offsets(group).entrySet()) {
                if (committed.getValue() != null && chosen.test(committed.getKey())) {
                    scan.firstFrom(committed.getKey(), committed.getValue().offset())
                            .ifPresent(record -> found.add(new Envelope(record, topics)));
                }
            }
        }
        return found;
    }

    /** Returns whether the partition has gone past the record in time. If not, the request stands. */
    boolean request(Envelope record, Duration patience) throws ExecutionException, InterruptedException {
        Envelope.Place place = record.place();
        TopicPartition partition = new TopicPartition(place.topic(), place.partition());
        String owner = topics.owns(place.topic()) ? topics.copiesGroup() : topics.group();
        Admin admin = scan.admin();
        admin.alterConsumerGroupOffsets(
                        topics.parkGroup(), Map.of(partition, new OffsetAndMetadata(place.offset(), record.id())))
                .all()
                .get();
        for (Deadline end = Deadline.after(Clock.system(), patience);
                !end.passed();
                Clock.system().sleep(BETWEEN_LOOKS)) {
            OffsetAndMetadata committed = offsets(owner).get(partition);
            if (committed != null && committed.offset() > place.offset()) {
                forget(partition);
                return true;
            }
        }
        return false;
    }

    private void forget(TopicPartition partition) throws InterruptedException {
        try {
            scan.admin()
                    .deleteConsumerGroupOffsets(topics.parkGroup(), Set.of(partition))
                    .all()
                    .get();
        } catch (ExecutionException refused) {
            // It names a record that has been passed, and Kafka lets it expire.
        }
    }

    private Map<TopicPartition, OffsetAndMetadata> offsets(String group)
            throws ExecutionException, InterruptedException {
        return scan.admin()
                .listConsumerGroupOffsets(group)
                .partitionsToOffsetAndMetadata()
                .get();
    }
}
