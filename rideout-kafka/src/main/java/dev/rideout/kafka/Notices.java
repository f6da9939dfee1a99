package dev.rideout.kafka;

import dev.rideout.CircuitHandle;
import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Gate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.errors.AuthorizationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the log and the listeners of a consumer's trouble with Kafka: once, and again each minute while it lasts. */
final class Notices implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RetryingKafkaConsumer.class);
    private static final Duration REMINDER = Duration.ofMinutes(1);

    private final Gate events;
    private final Map<String, Instant> told = new ConcurrentHashMap<>();
    private final AtomicReference<@Nullable Instant> lostAt = new AtomicReference<>();

    Notices(String group, Policy policy, List<Listener> listeners) {
        Gate.Builder builder = Gate.builder(group, policy).kind(CircuitHandle.Kind.CONSUMER);
        listeners.forEach(builder::listener);
        events = builder.build();
    }

    /** The innermost class. Only a refusal's message is shown, which names a topic or group and nothing else. */
    static String describe(Throwable failure) {
        List<Throwable> chain = Causes.chain(failure);
        Throwable root = chain.get(chain.size() - 1);
        return root instanceof AuthorizationException ? root.toString() : Causes.describe(root);
    }

    void lost(Throwable failure) {
        String cause = describe(failure);
        boolean news = isNews(cause);
        if (lostAt.compareAndSet(null, events.now())) {
            events.emit(new Event.ConnectionLost(events.name(), events.now(), cause));
        } else if (news) {
            LOG.warn("{} can't read from Kafka, and keeps trying. Nothing is lost: {}", events.name(), cause);
        }
    }

    void connected() {
        Instant since = lostAt.getAndSet(null);
        if (since != null) {
            events.emit(new Event.Reconnected(events.name(), events.now(), Duration.between(since, events.now())));
        }
    }

    void waitsFor(String topic, String reason) {
        if (isNews(topic + reason)) {
            events.emit(new Event.Unroutable(events.name(), events.now(), topic, reason));
        }
    }

    void warn(String text) {
        if (isNews(text)) {
            LOG.warn("{}: {}", events.name(), text);
        }
    }

    private boolean isNews(String subject) {
        Instant now = events.now();
        told.values().removeIf(at -> at.plus(REMINDER).isBefore(now));
        return told.putIfAbsent(subject, now) == null;
    }

    @Override
    public void close() {
        events.close();
    }
}
