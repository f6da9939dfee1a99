package dev.rideout.cli.relay;

import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.yaml.Value;
import dev.rideout.kafka.KafkaDestination;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Webhook;
import dev.rideout.rabbitmq.RabbitMqDestination;
import dev.rideout.spi.Settings;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.ProducerConfig;

/** The kinds of destination. Each checks its own settings, and a client's classes load only when its kind is read. */
enum Kind {
    KAFKA,
    RABBITMQ,
    HTTP;

    private static final String HEADERS = "headers";

    /** How a destination ends its complaint about a key that it doesn't know. */
    private static final Pattern VALID_KEYS = Pattern.compile("(?:These are:|which has) (.+)");

    Destination read(Value value) {
        Map<String, Value> settings = value.entries();
        Value headerList = this == HTTP ? settings.remove(HEADERS) : null;
        Map<String, Value> headers = headerList == null ? Map.of() : headerList.entries();
        try {
            return switch (this) {
                case KAFKA -> KafkaDestination.of(texts(settings));
                case RABBITMQ -> RabbitMqDestination.of(texts(settings));
                case HTTP -> Webhook.of(texts(settings), texts(headers));
            };
        } catch (IllegalArgumentException e) {
            String complaint = String.valueOf(e.getMessage());
            throw locate(complaint, value, complaint.startsWith("header ") ? headers : settings);
        }
    }

    /** A complaint is about the first key that it names. */
    private UsageException locate(String complaint, Value whole, Map<String, Value> entries) {
        List<String> words = List.of(complaint.split("[^\\w.-]+"));
        return entries.entrySet().stream()
                .filter(entry -> words.contains(entry.getKey()))
                .min(Comparator.comparingInt(entry -> words.indexOf(entry.getKey())))
                .map(entry -> error(complaint, entry.getKey(), entry.getValue()))
                .orElseGet(() -> whole.error(complaint));
    }

    private UsageException error(String complaint, String key, Value value) {
        if (this == KAFKA && complaint.contains(key + " is unknown")) {
            return value.error(
                    complaint + ". Did you mean " + Settings.nearest(key, ProducerConfig.configNames()) + "?");
        }
        Matcher valid = VALID_KEYS.matcher(complaint);
        return valid.find()
                ? value.unknown(key, List.of((valid.group(1) + (this == HTTP ? ", " + HEADERS : "")).split(", ")))
                : value.error(complaint);
    }

    private static Map<String, String> texts(Map<String, Value> entries) {
        Map<String, String> texts = new LinkedHashMap<>();
        entries.forEach((key, value) -> texts.put(key, value.text()));
        return texts;
    }

    @Override
    public String toString() {
        return Settings.word(this);
    }
}
