package dev.rideout.cli.relay;

import dev.rideout.Policy;
import dev.rideout.cli.yaml.Value;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Subscription;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * One destination of a relay's file.
 *
 * @param subscriber gives the entry's name, topics and policy to a destination
 */
record DestinationEntry(
        String name, Kind kind, Destination destination, Function<Destination, Subscription> subscriber) {
    private static final List<String> KINDS =
            Stream.of(Kind.values()).map(Kind::toString).toList();
    private static final List<String> KEYS = Stream.concat(
                    KINDS.stream(), Stream.of("topics", "policy", "max-in-flight", "on-dead-letter"))
            .toList();

    static DestinationEntry read(String name, Value value) {
        Value.Section section = value.section(KEYS);
        List<Kind> kinds = Stream.of(Kind.values())
                .filter(kind -> section.optional(kind.toString()).isPresent())
                .toList();
        if (kinds.size() != 1) {
            throw value.error("Expected exactly one of " + String.join(", ", KINDS) + ".");
        }
        Kind kind = kinds.get(0);
        Destination destination = kind.read(section.required(kind.toString()));
        var entry = new DestinationEntry(name, kind, destination, given -> subscribe(name, given, section));
        entry.subscription();
        return entry;
    }

    Subscription subscription() {
        return subscriber.apply(destination);
    }

    private static Subscription subscribe(String name, Destination destination, Value.Section section) {
        Subscription all = section.whole().checking(() -> Subscription.of(name, destination));
        Subscription chosen = section.optional("topics")
                .map(topics -> topics.checking(
                        () -> all.topics(topics.list().stream().map(Value::text).toList())))
                .orElse(all)
                .policy(section.optional("policy").map(Value::policy).orElse(Policy.defaults()));
        Subscription limited = section.optional("max-in-flight")
                .map(limit ->
                        limit.as(text -> chosen.maxInFlight(text.matches("\\d{1,9}") ? Integer.parseInt(text) : 0)))
                .orElse(chosen);
        boolean carryOn = section.optional("on-dead-letter")
                .map(choice -> choice.oneOf(List.of("wait", "carry-on")).equals("carry-on"))
                .orElse(false);
        return carryOn ? limited.carryOn() : limited;
    }

    @Override
    public String toString() {
        return name + " (" + kind + ")";
    }
}
