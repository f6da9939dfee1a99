package dev.rideout.outbox.relay;

import dev.rideout.outbox.store.Row;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * How long each topic has had nowhere to go, and which are set aside. The messages of such a topic stay in the table and keep
 * their order among themselves, but no longer hold up the other messages of their keys.
 */
final class StuckTopics {
    /** A topic that hasn't been tried for this long has no message on this relay's lanes any more. */
    private static final long FORGOTTEN_AFTER = Duration.ofSeconds(30).toNanos();

    /**
     * @param first the position of the message that was refused first
     * @param position of the message that was refused last
     */
    record Stuck(String topic, Duration time, long first, long position, boolean aside) {}

    private enum Stage {
        WAITING,
        ASIDE,
        /** It is still passed over, since its old messages must be read again before any new one. */
        OPEN_AGAIN
    }

    private record State(Stage stage, long since, long lastRefusal, long first, long position) {
        State at(Stage next) {
            return new State(next, since, lastRefusal, first, position);
        }
    }

    private final Map<String, State> topics = new HashMap<>();

    /** Returns whether that is news. */
    boolean refused(Row row, long now) {
        State old = topics.get(row.topic());
        topics.put(
                row.topic(),
                old == null
                        ? new State(Stage.WAITING, now, now, row.position(), row.position())
                        : new State(old.stage(), old.since(), now, old.first(), row.position()));
        return old == null;
    }

    /** A message has got through to the topic. Returns whether the topic was set aside. */
    boolean reached(String topic) {
        State old = topics.isEmpty() ? null : topics.remove(topic);
        if (old == null || old.stage() == Stage.WAITING) {
            return false;
        }
        topics.put(topic, old.at(Stage.OPEN_AGAIN));
        return true;
    }

    boolean isAside(String topic) {
        State state = topics.isEmpty() ? null : topics.get(topic);
        return state != null && state.stage() != Stage.WAITING;
    }

    boolean isOpenAgain(String topic) {
        State state = topics.get(topic);
        return state != null && state.stage() == Stage.OPEN_AGAIN;
    }

    /** Time in which a topic wasn't tried, as in an outage, counts only once it has been refused again. */
    List<Stuck> stuck(long now) {
        return topics.entrySet().stream()
                .filter(topic -> topic.getValue().stage() != Stage.OPEN_AGAIN && !isForgotten(topic.getValue(), now))
                .map(topic -> new Stuck(
                        topic.getKey(),
                        Duration.ofNanos(topic.getValue().lastRefusal()
                                - topic.getValue().since()),
                        topic.getValue().first(),
                        topic.getValue().position(),
                        topic.getValue().stage() == Stage.ASIDE))
                .toList();
    }

    void setAside(String topic) {
        topics.computeIfPresent(topic, (name, state) -> state.at(Stage.ASIDE));
    }

    /** Before a scan from the start, lets the topics that are open again back in, but for those that must wait. */
    void startOver(Predicate<String> mustWait, long now) {
        topics.entrySet()
                .removeIf(topic -> !mustWait.test(topic.getKey())
                        && (topic.getValue().stage() == Stage.OPEN_AGAIN || isForgotten(topic.getValue(), now)));
    }

    private static boolean isForgotten(State state, long now) {
        return now - state.lastRefusal() > FORGOTTEN_AFTER;
    }
}
