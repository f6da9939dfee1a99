package dev.rideout.spring.messaging;

import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Subscription;
import dev.rideout.outbox.Webhook;
import dev.rideout.spring.setup.Sections;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;

/** The relay's destinations: annotated methods, {@code rideout.relay.destinations}, and beans. */
final class Subscriptions {
    private static final String PREFIX = "rideout.relay.destinations";
    private static final List<String> COMMON = List.of("max-in-flight", "on-dead-letter", "policy.*");
    private static final List<String> HTTP =
            List.of("url", "secret", "trust-store", "trust-store-password", "key-store", "key-store-password");
    private static final Map<String, List<String>> BY_KIND = Map.of(
            "kafka", List.of("properties.*"),
            "rabbitmq", List.of("exchange"),
            "http", Stream.concat(HTTP.stream(), Stream.of("headers.*")).toList());

    private final ApplicationContext context;

    Subscriptions(ApplicationContext context) {
        this.context = context;
    }

    List<Subscription> all(List<Handlers.Found> handlers) {
        List<Subscription> all =
                new ArrayList<>(context.getBeansOfType(Subscription.class).values());
        for (Handlers.Found found : handlers) {
            Subscription subscription = found.checked(() -> {
                Subscription bare = Subscription.handler(found.name(), found.handler());
                return found.topics().isEmpty() ? bare : bare.topics(found.topics());
            });
            if (anyKind(found.name()).text("kind").isPresent()) {
                throw new BadHandlerException(found.place(), PREFIX + " has another destination of that name.");
            }
            all.add(tuned(subscription, section(found.name(), List.of())));
        }
        for (String name : new Sections(context.getEnvironment()).names(PREFIX)) {
            if (handlers.stream().noneMatch(it -> Sections.uniform(it.name()).equals(Sections.uniform(name)))) {
                all.add(configured(name));
            }
        }
        return all;
    }

    private Subscription configured(String name) {
        Section any = anyKind(name);
        if (any.text("kind").isEmpty()) {
            throw any.bad("kind", "Expected kafka, rabbitmq or http, since no @OutboxHandler has this name.");
        }
        String kind = any.choice("kind", "kafka", "rabbitmq", "http");
        List<String> keys = new ArrayList<>(List.of("kind", "topics"));
        keys.addAll(BY_KIND.getOrDefault(kind, List.of()));
        Section settings = section(name, keys);
        Subscription bare =
                Sections.checked(settings.prefix(), () -> Subscription.of(name, destination(kind, name, settings)));
        return tuned(
                settings.read("topics", text -> bare.topics(Section.list(text))).orElse(bare), settings);
    }

    private Destination destination(String kind, String name, Section settings) {
        return switch (kind) {
            case "kafka" -> Brokers.kafka(context).destination(name, settings);
            case "rabbitmq" -> Brokers.rabbitMq(context).destination(name, settings);
            default -> {
                Map<String, String> own = new HashMap<>(settings.values());
                own.keySet().retainAll(HTTP);
                yield Webhook.of(own, settings.map("headers"));
            }
        };
    }

    private static Subscription tuned(Subscription given, Section settings) {
        Subscription sized = settings.read("max-in-flight", text -> given.maxInFlight(Section.number(text)))
                .orElse(given)
                .policy(settings.policy());
        return settings.choice("on-dead-letter", "wait", "carry-on").equals("wait") ? sized : sized.carryOn();
    }

    private Section anyKind(String name) {
        List<String> keys = new ArrayList<>(List.of("kind", "topics"));
        BY_KIND.values().forEach(keys::addAll);
        return section(name, keys);
    }

    private Section section(String name, List<String> more) {
        String[] keys = Stream.concat(COMMON.stream(), more.stream()).toArray(String[]::new);
        return Section.named(context.getEnvironment(), PREFIX, name, keys);
    }
}
