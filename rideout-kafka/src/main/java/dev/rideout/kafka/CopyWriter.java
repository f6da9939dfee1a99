package dev.rideout.kafka;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/** Writes to a group's own topics, and creates those that are missing. It has clients only while they work. */
final class CopyWriter implements AutoCloseable {
    private record Link(Producer<byte[], byte[]> producer, Admin admin, Set<String> found) {}

    private final ClientSettings settings;
    private final GroupTopics topics;
    private final Consumer<String> warnings;
    private final ReentrantLock connecting = new ReentrantLock();
    private final AtomicReference<@Nullable Link> link = new AtomicReference<>();
    private volatile @Nullable Uuid checked;
    private volatile boolean closed;

    CopyWriter(ClientSettings settings, GroupTopics topics, Consumer<String> warnings) {
        this.warnings = warnings;
        this.settings = settings;
        this.topics = topics;
    }

    /**
     * Makes one attempt.
     *
     * @return true once all in-sync replicas have the record, and false if it is too large for its topic
     * @throws IOException with a message that can be logged. The record may have been written
     */
    boolean write(ProducerRecord<byte[], byte[]> record) throws IOException, InterruptedException {
        Link used = connect();
        String topic = record.topic();
        String step = "find or create";
        try {
            // Were it deleted meanwhile, a send would have the broker remake it with a retention that loses letters.
            if (topic.equals(topics.dead()) || !used.found().contains(topic)) {
                create(used.admin(), topic);
                used.found().add(topic);
            }
            step = "write to";
            // The producer's own timeout doesn't run while it waits for its id, or once its thread has died.
            used.producer().send(record).get(2L * settings.timeoutMillis(), TimeUnit.MILLISECONDS);
            return true;
        } catch (ExecutionException | TimeoutException | RuntimeException e) {
            Throwable cause = e instanceof ExecutionException && e.getCause() != null ? e.getCause() : e;
            if (cause instanceof RecordTooLargeException || cause instanceof RecordBatchTooLargeException) {
                return false;
            }
            used.found().remove(topic);
            if (cause instanceof TopicAuthorizationException) {
                throw new IOException(
                        "Kafka doesn't allow this user to " + step + " the topic " + topic
                                + ". Create it and grant Write and Read on it, or grant Create too",
                        cause);
            }
            drop(used);
            throw new IOException("Could not " + step + " the topic " + topic + ": " + Notices.describe(cause), cause);
        }
    }

    private void create(Admin admin, String topic) throws ExecutionException, InterruptedException {
        // Looking first spares the user the right to create a topic that is there.
        TopicDescription found = Clients.describe(admin, topic).orElse(null);
        if (found != null) {
            if (topic.equals(topics.dead()) && !found.topicId().equals(checked)) {
                checkRetention(admin, topic);
                checked = found.topicId();
            }
            return;
        }
        Clients.createTopic(admin, topics.definition(topic));
    }

    /** Someone else may have made the topic, or a broker that makes topics on demand. */
    private void checkRetention(Admin admin, String topic) throws InterruptedException {
        var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        try {
            for (Config config :
                    admin.describeConfigs(List.of(resource)).all().get().values()) {
                List<String> wanted = Stream.of("cleanup.policy=delete", "retention.ms=-1", "retention.bytes=-1")
                        .filter(setting -> config.entries().stream()
                                .noneMatch(entry -> setting.equals(entry.name() + "=" + entry.value())))
                        .toList();
                if (!wanted.isEmpty()) {
                    warnings.accept("Kafka may delete dead letters from " + topic + " that nobody has seen. Set "
                            + String.join(" and ", wanted) + " on it");
                }
            }
        } catch (ExecutionException unanswered) {
            // Writing a dead letter doesn't take the right to read its topic's settings.
        }
    }

    private Link connect() throws IOException, InterruptedException {
        connecting.lockInterruptibly();
        try {
            Link current = link.get();
            if (current == null && !closed) {
                Connector.knock(settings);
                current = open();
                link.set(current);
            }
            if (current == null || closed) {
                disconnect();
                throw new IOException("Closed");
            }
            return current;
        } catch (KafkaException e) {
            throw new IOException("Could not make a Kafka client: " + Notices.describe(e), e);
        } finally {
            connecting.unlock();
        }
    }

    private Link open() {
        Map<String, Object> blocking = settings.forProducer();
        blocking.put("max.block.ms", settings.timeoutMillis());
        Admin admin = Admin.create(settings.forAdmin());
        try {
            return new Link(new KafkaProducer<>(blocking), admin, ConcurrentHashMap.newKeySet());
        } catch (RuntimeException e) {
            admin.close(Duration.ZERO);
            throw e;
        }
    }

    /** Closes the clients, so that they stop reconnecting and logging. The next write makes new ones. */
    void disconnect() {
        Link current = link.get();
        if (current != null) {
            drop(current);
        }
    }

    private void drop(Link used) {
        if (link.compareAndSet(used, null)) {
            // Whatever its timeout, a client's close waits for its thread, which may be resolving a name.
            Thread closing = new Thread(
                    () -> {
                        used.admin().close(Duration.ZERO);
                        used.producer().close(Duration.ofMillis(500));
                    },
                    "rideout-" + topics.group() + "-closing");
            closing.setDaemon(true);
            closing.start();
        }
    }

    @Override
    public void close() {
        closed = true;
        disconnect();
    }
}
