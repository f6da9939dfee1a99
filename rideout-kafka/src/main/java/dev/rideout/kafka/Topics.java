package dev.rideout.kafka;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * The topics that one producer can send to at once. The admin client looks for the others, since it tells a missing
 * topic from a missing broker, and does so without logging. All but {@link #isKnown} run on the timer's thread.
 */
@SuppressWarnings("FutureReturnValueIgnored") // every path completes the search's own future
final class Topics {
    private static final Pattern NAME = Pattern.compile("(?!\\.\\.?$)[a-zA-Z0-9._-]{1,249}");
    private static final int MOST_REMEMBERED = 10_000;
    private static final Duration CREATION_WAIT = Duration.ofSeconds(1);
    private static final Duration BETWEEN_CREATIONS = Duration.ofMinutes(5);
    private static final long POLL_MILLIS = 5;

    private final Producer<byte[], byte[]> producer;
    private final Admin admin;
    private final ScheduledExecutorService timer;
    private final Duration timeout;
    private final Set<String> known = ConcurrentHashMap.newKeySet();
    private final Map<String, CompletableFuture<Void>> searches = new HashMap<>();
    private final Map<String, Long> askedToCreate = new HashMap<>();

    Topics(Producer<byte[], byte[]> producer, Admin admin, ScheduledExecutorService timer, Duration timeout) {
        this.producer = producer;
        this.admin = admin;
        this.timer = timer;
        this.timeout = timeout;
    }

    static Optional<InvalidTopicException> checkName(String topic) {
        return NAME.matcher(topic).matches()
                ? Optional.empty()
                : Optional.of(new InvalidTopicException("A name is 1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-'"));
    }

    boolean isKnown(String topic) {
        return known.contains(topic);
    }

    void forget(String topic) {
        known.remove(topic);
    }

    /** Completes when the producer knows the topic's partitions, or with the reason why it can't. */
    CompletableFuture<Void> find(String topic) {
        CompletableFuture<Void> running = searches.get(topic);
        if (running != null) {
            return running;
        }
        CompletableFuture<Void> search = new CompletableFuture<>();
        searches.put(topic, search);
        search.whenComplete((found, failure) -> searches.remove(topic));
        admin.describeTopics(List.of(topic))
                .topicNameValues()
                .forEach((name, answer) -> answer.whenComplete(
                        (description, failure) -> timer.execute(() -> described(topic, search, failure))));
        return search;
    }

    private void described(String topic, CompletableFuture<Void> search, @Nullable Throwable failure) {
        long now = System.nanoTime();
        if (failure == null) {
            awaitPartitions(topic, search, now + timeout.toNanos(), null);
        } else if (failure instanceof UnknownTopicOrPartitionException && mayAskToCreate(topic, now)) {
            // A broker that creates topics on demand does so only when a producer asks.
            long wait = Math.min(CREATION_WAIT.toNanos(), timeout.toNanos() / 4);
            awaitPartitions(topic, search, now + wait, failure);
        } else {
            search.completeExceptionally(failure);
        }
    }

    private boolean mayAskToCreate(String topic, long now) {
        askedToCreate.values().removeIf(asked -> now - asked > BETWEEN_CREATIONS.toNanos());
        return askedToCreate.size() < MOST_REMEMBERED && askedToCreate.putIfAbsent(topic, now) == null;
    }

    private void awaitPartitions(
            String topic, CompletableFuture<Void> search, long deadline, @Nullable Throwable missing) {
        try {
            producer.partitionsFor(topic);
        } catch (TimeoutException notYet) {
            if (System.nanoTime() - deadline < 0) {
                timer.schedule(
                        () -> awaitPartitions(topic, search, deadline, missing), POLL_MILLIS, TimeUnit.MILLISECONDS);
            } else {
                search.completeExceptionally(missing == null ? notYet : missing);
            }
            return;
        } catch (RuntimeException e) {
            search.completeExceptionally(e);
            return;
        }
        if (known.size() >= MOST_REMEMBERED) {
            known.clear();
        }
        known.add(topic);
        askedToCreate.remove(topic);
        search.complete(null);
    }

    /** Why the producer has lost a topic, if a broker has told it. It would keep the records until they time out. */
    Optional<Throwable> whyLost(String topic) {
        try {
            producer.partitionsFor(topic);
            return Optional.empty();
        } catch (RuntimeException e) {
            forget(topic);
            return Optional.ofNullable(e.getCause())
                    .filter(cause -> cause instanceof UnknownTopicOrPartitionException
                            || cause instanceof TopicAuthorizationException);
        }
    }
}
