package dev.rideout.outbox;

import dev.rideout.Policy;
import dev.rideout.outbox.engine.HandlerThreads;
import dev.rideout.outbox.engine.Rules;
import dev.rideout.outbox.job.JobTable;
import dev.rideout.outbox.store.Registry;
import dev.rideout.outbox.store.Text;
import dev.rideout.spi.Settings;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * A destination under its name, with the topics that it wants. It is immutable: each method returns a changed copy.
 *
 * <pre>{@code
 * Subscription.of("audit", Webhook.to("https://audit.example/events")).topics("orders", "refunds");
 * }</pre>
 */
public final class Subscription {
    private static final int DEFAULT_MAX_IN_FLIGHT = 2000;
    private static final int MOST_IN_FLIGHT = 10_000;

    final String name;
    final Destination destination;
    final Set<String> topics;
    final Policy policy;
    final int maxInFlight;
    final boolean carryOn;

    private Subscription(
            String name, Destination destination, Set<String> topics, Policy policy, int maxInFlight, boolean carryOn) {
        this.name = name;
        this.destination = destination;
        this.topics = topics;
        this.policy = Rules.withDefaultAttempts(policy);
        this.maxInFlight = maxInFlight;
        this.carryOn = carryOn;
    }

    /**
     * Sends every topic to a destination, which the relay closes when it stops.
     *
     * @param name what the database knows it by. Relays that use the same name share its work
     */
    public static Subscription of(String name, Destination destination) {
        if (!name.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,63}") || name.equals(JobTable.DESTINATION)) {
            throw Settings.invalid(
                    "a destination's name",
                    name,
                    "up to 64 letters, digits, dots, dashes and underscores, but not jobs");
        }
        return new Subscription(
                name, destination, Set.of(Registry.ALL), Policy.defaults(), DEFAULT_MAX_IN_FLIGHT, false);
    }

    /** Sends every topic to a handler in this process. */
    public static Subscription handler(String name, Handler handler) {
        return of(name, new HandlerThreads(handler));
    }

    /** Only these topics, spelled exactly. */
    public Subscription topics(String... topics) {
        return topics(List.of(topics));
    }

    /** Only these topics, spelled exactly. */
    public Subscription topics(Collection<String> topics) {
        if (topics.isEmpty()) {
            throw new IllegalArgumentException("Name at least one topic, or leave the topics out to get all.");
        }
        topics.forEach(topic -> Text.name("topic", topic));
        return new Subscription(name, destination, Set.copyOf(topics), policy, maxInFlight, carryOn);
    }

    /** The backoff and attempts of a failing message, 10 unless set, and the circuit of the destination. */
    public Subscription policy(Policy policy) {
        return new Subscription(name, destination, topics, policy, maxInFlight, carryOn);
    }

    /** How many messages may be sent and not yet stored as delivered, and so be repeated after a crash: 2,000 by default. */
    public Subscription maxInFlight(int messages) {
        if (messages < 1 || messages > MOST_IN_FLIGHT) {
            throw Settings.invalid("max-in-flight", Integer.toString(messages), "a number from 1 to " + MOST_IN_FLIGHT);
        }
        return new Subscription(name, destination, topics, policy, messages, carryOn);
    }

    /** Lets a key go on after one of its messages became a dead letter, at the price of that message's order. */
    public Subscription carryOn() {
        return new Subscription(name, destination, topics, policy, maxInFlight, true);
    }
}
