package dev.rideout.kafka;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;

/** The topics that belong to one group. No other group reads them, so a retry or a replay reaches no other. */
record GroupTopics(String group) {
    private static final String FOR_EVER = "-1";

    /** A retry topic takes the waits up to its own, so those ahead of a record are at most four times as long. */
    private record Tier(String label, Duration longest) {}

    private static final List<Tier> TIERS = List.of(
            new Tier("250ms", Duration.ofMillis(250)),
            new Tier("1s", Duration.ofSeconds(1)),
            new Tier("4s", Duration.ofSeconds(4)),
            new Tier("15s", Duration.ofSeconds(15)),
            new Tier("1m", Duration.ofMinutes(1)),
            new Tier("4m", Duration.ofMinutes(4)),
            new Tier("15m", Duration.ofMinutes(15)),
            new Tier("1h", Duration.ofHours(1)),
            new Tier("4h", Duration.ofHours(4)),
            new Tier("16h", Duration.ofHours(16)));

    GroupTopics {
        if (!group.matches("[a-zA-Z0-9._-]{1,200}")) {
            throw new IllegalArgumentException(
                    "A group's name is 1 to 200 of a-z, A-Z, 0-9, '.', '_' and '-', since topics are named after it");
        }
        if ((group + ".").contains(".rideout.")) {
            throw new IllegalArgumentException(
                    "A group's name can't have the part .rideout, which marks another group's retries and dead letters");
        }
    }

    /** The group that reads retries and replays. Were it the user's, their partitions would count in its balance. */
    String copiesGroup() {
        return group + ".rideout";
    }

    /** A group without members, whose offsets are the records that an operator wants parked. */
    String parkGroup() {
        return name("park");
    }

    String dead() {
        return name("dead");
    }

    /** Holds the offsets of the dead letters that were replayed or discarded. */
    String settled() {
        return name("settled");
    }

    String replay() {
        return name("replay");
    }

    String retry(Duration wait) {
        return TIERS.stream()
                .filter(tier -> wait.compareTo(tier.longest()) <= 0)
                .findFirst()
                .map(tier -> name("retry-" + tier.label()))
                .orElseGet(this::longestRetry);
    }

    private String longestRetry() {
        return name("retry-longer");
    }

    /** All that may hold work, whichever mode and policy wrote it. */
    List<String> withWork() {
        return Stream.concat(Stream.of(replay(), longestRetry()), TIERS.stream().map(tier -> retry(tier.longest())))
                .toList();
    }

    boolean owns(String topic) {
        return topic.startsWith(name(""));
    }

    NewTopic definition(String topic) {
        boolean ledger = topic.equals(dead()) || topic.equals(settled());
        String retention = ledger || topic.equals(longestRetry())
                ? FOR_EVER
                : Long.toString(Duration.ofDays(30).toMillis());
        return new NewTopic(topic, ledger ? Optional.of(1) : Optional.empty(), Optional.empty())
                .configs(Map.of(
                        "cleanup.policy",
                        "delete",
                        "retention.ms",
                        retention,
                        "retention.bytes",
                        FOR_EVER,
                        "max.message.bytes",
                        Integer.toString(ConsumerSettings.LARGEST_COPY)));
    }

    private String name(String role) {
        return copiesGroup() + "." + role;
    }
}
