package dev.rideout.kafka;

import dev.rideout.Clock;
import dev.rideout.spi.Deadline;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * Finds out, without blocking, which topics can be subscribed to. A consumer that subscribes to a missing topic logs
 * without end, and one that subscribes to a forbidden topic reads none.
 */
final class TopicWatch {
    private static final Duration WHILE_MISSING = Duration.ofSeconds(1);
    private static final Duration WHILE_WHOLE = Duration.ofSeconds(10);
    /** After these, the client may know only brokers that have moved, and is better replaced. */
    private static final int MOST_UNANSWERED = 3;

    private final Admin admin;
    private final List<String> topics;
    private final Poller.Shared shared;
    private Map<String, KafkaFuture<TopicDescription>> asked = Map.of();
    private Deadline next = Deadline.after(Clock.system(), Duration.ZERO);
    private Set<String> present = Set.of();
    /** The looks in a row at which no topic has had an answer. */
    private int unanswered;

    TopicWatch(Admin admin, List<String> topics, Poller.Shared shared) {
        this.admin = admin;
        this.topics = topics;
        this.shared = shared;
    }

    /** The topics that were there at the last look. It throws if this client is turned away, or never gets an answer. */
    Set<String> present() throws ExecutionException, InterruptedException {
        if (asked.isEmpty()) {
            if (next.passed()) {
                asked = admin.describeTopics(topics).topicNameValues();
            }
        } else if (asked.values().stream().allMatch(KafkaFuture::isDone)) {
            Set<String> found = new HashSet<>();
            ExecutionException silence = silence();
            unanswered = silence == null ? 0 : unanswered + 1;
            if (silence != null && unanswered >= MOST_UNANSWERED) {
                throw silence;
            }
            for (var answer : asked.entrySet()) {
                if (isPresent(answer.getKey(), answer.getValue())) {
                    found.add(answer.getKey());
                }
            }
            present = found;
            asked = Map.of();
            next = Deadline.after(Clock.system(), found.size() == topics.size() ? WHILE_WHOLE : WHILE_MISSING);
        }
        return present;
    }

    /** Null unless every question has timed out. */
    private @Nullable ExecutionException silence() throws InterruptedException {
        ExecutionException last = null;
        for (KafkaFuture<TopicDescription> answer : asked.values()) {
            try {
                answer.get();
                return null;
            } catch (ExecutionException e) {
                if (!(e.getCause() instanceof TimeoutException)) {
                    return null;
                }
                last = e;
            }
        }
        return last;
    }

    private boolean isPresent(String topic, KafkaFuture<TopicDescription> answer)
            throws ExecutionException, InterruptedException {
        boolean own = shared.topics().owns(topic);
        try {
            answer.get();
            if (!own) {
                shared.notices().connected();
            }
            return true;
        } catch (ExecutionException e) {
            if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                if (!own) {
                    shared.notices().waitsFor(topic, "Kafka has no such topic");
                }
                return false;
            }
            if (e.getCause() instanceof TopicAuthorizationException) {
                // One of the group's own stands for them all.
                if (!own || topic.equals(shared.topics().replay())) {
                    shared.notices().waitsFor(topic, "Kafka forbids this user the topic");
                }
                return false;
            }
            if (e.getCause() instanceof RetriableException) {
                shared.notices().lost(e);
                return present.contains(topic);
            }
            throw e;
        }
    }
}
