package dev.rideout.kafka;

import dev.rideout.Clock;
import dev.rideout.spi.Deadline;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Looks for what a {@link Parking} has asked for, but only while a partition stands still. */
final class ParkRequests {
    private static final Duration BETWEEN_LOOKS = Duration.ofSeconds(1);

    private final Supplier<Future<Map<TopicPartition, OffsetAndMetadata>>> kafka;
    private Map<TopicPartition, Long> waitingAt = Map.of();
    private Deadline next = Deadline.after(Clock.system(), BETWEEN_LOOKS);
    private @Nullable Future<Map<TopicPartition, OffsetAndMetadata>> asked;

    ParkRequests(Supplier<Future<Map<TopicPartition, OffsetAndMetadata>>> kafka) {
        this.kafka = kafka;
    }

    /** Never waits. */
    void step(Map<TopicPartition, Claim> claims) {
        if (asked != null) {
            if (asked.isDone()) {
                apply(asked, claims, Duration.ZERO);
                asked = null;
            }
        } else if (next.passed()) {
            next = Deadline.after(Clock.system(), BETWEEN_LOOKS);
            Map<TopicPartition, Long> before = waitingAt;
            waitingAt = firstOffsets(claims);
            if (waitingAt.entrySet().stream().anyMatch(before.entrySet()::contains)) {
                asked = kafka.get();
            }
        }
    }

    /** For records that may end the process as soon as they start. */
    void applyNow(Map<TopicPartition, Claim> claims, Duration patience) {
        apply(kafka.get(), claims, patience);
    }

    private static Map<TopicPartition, Long> firstOffsets(Map<TopicPartition, Claim> claims) {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        claims.forEach((partition, claim) -> {
            Partition.Progress progress = claim.partition().progress();
            if (progress != null && !claim.partition().isEmpty()) {
                offsets.put(partition, progress.offset().offset());
            }
        });
        return offsets;
    }

    private static void apply(
            Future<Map<TopicPartition, OffsetAndMetadata>> answer,
            Map<TopicPartition, Claim> claims,
            Duration patience) {
        try {
            Map<TopicPartition, OffsetAndMetadata> requests = answer.get(patience.toMillis(), TimeUnit.MILLISECONDS);
            claims.forEach((partition, claim) -> {
                OffsetAndMetadata request = requests.get(partition);
                if (request != null && claim.isRead()) {
                    claim.partition().parkFirst(request.offset(), request.metadata());
                }
            });
        } catch (ExecutionException | TimeoutException unanswered) {
            // A consumer works without the right to see requests, and the operator is told that none was followed.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
