package dev.rideout.kafka;

import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.PartialOutageException;
import dev.rideout.spi.Causes;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.ClusterAuthorizationException;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.errors.LeaderNotAvailableException;
import org.apache.kafka.common.errors.NotEnoughReplicasAfterAppendException;
import org.apache.kafka.common.errors.NotEnoughReplicasException;
import org.apache.kafka.common.errors.NotLeaderOrFollowerException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.jspecify.annotations.Nullable;

/** What Kafka's exceptions mean for a message. One that isn't known to be the message's fault never parks it. */
final class Verdicts {
    private Verdicts() {}

    static Outcome of(Throwable failure) {
        if (failure instanceof RecordTooLargeException) {
            return failed(
                    "The record is over the producer's max.request.size or buffer.memory, or the topic's"
                            + " max.message.bytes",
                    failure);
        }
        if (failure instanceof InvalidTopicException) {
            return failed("Kafka allows no producer a topic of this name", failure);
        }
        if (failure instanceof UnknownTopicOrPartitionException) {
            return new Outcome.Unroutable("Kafka has no such topic");
        }
        if (failure instanceof TopicAuthorizationException) {
            return new Outcome.Unroutable("Kafka forbids this user the topic");
        }
        // These two strike a whole batch, so they say nothing about one message.
        if (failure instanceof RecordBatchTooLargeException) {
            return new Outcome.Unroutable("A batch is over the topic's segment.bytes");
        }
        if (isAboutTime(failure)) {
            return new Outcome.Unroutable("The topic refuses the time on this machine's clock");
        }
        if (failure instanceof InvalidRecordException) {
            return failed("Kafka refused the record as invalid, as a compacted topic does one with no key", failure);
        }
        return isAboutPartition(failure) ? partitionAway(failure) : Outcome.unavailable(failure);
    }

    static Outcome partitionAway(@Nullable Throwable cause) {
        return Outcome.unavailable(new PartialOutageException("Its Kafka partition takes no records for now", cause));
    }

    static boolean isAboutPartition(Throwable failure) {
        return failure instanceof LeaderNotAvailableException
                || failure instanceof NotLeaderOrFollowerException
                || failure instanceof NotEnoughReplicasException
                || failure instanceof NotEnoughReplicasAfterAppendException
                || failure instanceof KafkaStorageException;
    }

    /** When several records of a batch have a bad time, only the text tells that from any other invalid record. */
    private static boolean isAboutTime(Throwable failure) {
        return failure instanceof InvalidTimestampException
                || (failure instanceof InvalidRecordException
                        && String.valueOf(failure.getMessage()).startsWith("Timestamp "));
    }

    private static Outcome failed(String error, Throwable failure) {
        return new Outcome.Failed(error, failure.toString(), true);
    }

    /** Whether the broker is there and turns this client away, which asking again at once won't change. */
    static boolean isRefusal(Throwable failure) {
        return Causes.chain(failure).stream()
                .anyMatch(cause -> cause instanceof AuthenticationException
                        || cause instanceof ClusterAuthorizationException
                        || cause instanceof UnsupportedVersionException);
    }
}
