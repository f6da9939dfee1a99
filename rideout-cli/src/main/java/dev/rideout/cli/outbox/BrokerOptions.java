package dev.rideout.cli.outbox;

import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.yaml.Document;
import dev.rideout.kafka.KafkaDeadLetters;
import dev.rideout.outbox.DeadLetterQueue;
import dev.rideout.rabbitmq.RabbitMqDeadLetters;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Names a consumer, whose dead letters are in its broker. */
final class BrokerOptions {
    @Option(
            names = "--group",
            paramLabel = "NAME",
            description = "Those of this Kafka consumer group, not an outbox's.")
    private @Nullable String group;

    @Option(names = "--kafka", paramLabel = "HOST:PORT", description = "The group's bootstrap servers.")
    private @Nullable String kafka;

    @Option(names = "--queue", paramLabel = "NAME", description = "Those of this RabbitMQ queue, not an outbox's.")
    private @Nullable String queue;

    @Option(names = "--rabbitmq", paramLabel = "URI", description = "The queue's broker.")
    private @Nullable String rabbitmq;

    @Option(
            names = "--settings",
            paramLabel = "FILE",
            description = "The broker's settings in YAML, for TLS and for what must stay secret.")
    private @Nullable Path file;

    interface Work<T> {
        T run(DeadLetterQueue letters) throws IOException;
    }

    boolean isChosen() {
        return Stream.of(group, kafka, queue, rabbitmq, file).anyMatch(Objects::nonNull);
    }

    <T> T use(Terminal terminal, Work<T> work) {
        try (DeadLetterQueue letters = open(terminal)) {
            return work.run(letters);
        } catch (IOException e) {
            throw new UsageException("Cannot use the broker", e);
        }
    }

    private DeadLetterQueue open(Terminal terminal) {
        if (group != null && queue == null && rabbitmq == null) {
            return KafkaDeadLetters.of(settings(terminal, "--kafka", "bootstrap.servers", kafka), group);
        }
        if (queue != null && group == null && kafka == null) {
            return RabbitMqDeadLetters.of(settings(terminal, "--rabbitmq", "uri", rabbitmq), queue);
        }
        throw new UsageException("Give --kafka with --group, or --rabbitmq with --queue.");
    }

    private Map<String, String> settings(Terminal terminal, String option, String key, @Nullable String address) {
        Map<String, String> settings = new HashMap<>();
        if (file != null) {
            Document.read(file, terminal.environment(), "the broker's settings, such as " + key)
                    .entries()
                    .forEach((name, value) -> settings.put(name, value.text()));
        }
        if (address != null) {
            settings.put(key, address);
        }
        if (!settings.containsKey(key)) {
            throw new UsageException("Name the broker with " + option + ", or with " + key + " in --settings.");
        }
        return settings;
    }
}
