package dev.rideout.outbox.engine;

import java.util.HashMap;
import java.util.Map;

/** The topics that have nowhere to go. One message at a time tries each, and the others wait. */
final class HeldTopics {
    private static final class Hold {
        long until;
        int trials;
    }

    private final Rules rules;
    private final Map<String, Hold> holds = new HashMap<>();

    HeldTopics(Rules rules) {
        this.rules = rules;
    }

    boolean isHeld(String topic) {
        return !holds.isEmpty() && holds.containsKey(topic);
    }

    /** When a message of this topic may be sent, which is zero unless the topic is held. */
    long until(String topic) {
        Hold hold = holds.isEmpty() ? null : holds.get(topic);
        return hold == null ? 0 : hold.until;
    }

    /** A message of this topic is being sent. If that is a trial, the others wait for the next. */
    void trying(String topic, long now) {
        Hold hold = holds.isEmpty() ? null : holds.get(topic);
        if (hold != null) {
            hold.trials = Math.min(hold.trials, Integer.MAX_VALUE - 1) + 1;
            hold.until = now + rules.pause(hold.trials).toNanos();
        }
    }

    void hold(String topic, long now) {
        if (holds.putIfAbsent(topic, new Hold()) == null) {
            trying(topic, now);
        }
    }

    void lift(String topic) {
        if (!holds.isEmpty()) {
            holds.remove(topic);
        }
    }

    void clear() {
        holds.clear();
    }
}
