package dev.rideout.cli.relay;

import dev.rideout.AlertWebhook;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.cli.monitor.MonitorEntry;
import dev.rideout.cli.yaml.Document;
import dev.rideout.cli.yaml.Value;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Source;
import dev.rideout.spi.Settings;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A relay's file, checked in full. Reading it connects to nothing. */
record RelayFile(
        DatabaseEntry database,
        Optional<Source> source,
        Optional<Duration> pollInterval,
        Optional<Duration> lease,
        Duration stopTimeout,
        Optional<MonitorEntry> monitor,
        Optional<Listener> alerts,
        Optional<Path> journal,
        List<DestinationEntry> destinations) {
    private static final List<String> KEYS = List.of(
            "database",
            "source",
            "poll-interval",
            "lease",
            "stop-timeout",
            "monitor",
            "alerts",
            "journal",
            "destinations");
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

    /** Each takes a connection, and in an outage one of the 64 places in the pool's queue. */
    private static final int MOST_DESTINATIONS = 50;

    /** Throws the first error that it finds. */
    static RelayFile read(Path file, Map<String, String> environment) {
        Value.Section top =
                Document.read(file, environment, "database and destinations").section(KEYS);
        DatabaseEntry database = DatabaseEntry.read(top.required("database"));
        return new RelayFile(
                database,
                top.optional("source")
                        .filter(value -> value.oneOf(List.of("poll", "cdc")).equals("cdc"))
                        .map(value -> value.checking(database::cdc)),
                duration(top, "poll-interval", Duration.ofMillis(1)),
                duration(top, "lease", Duration.ofMillis(200)),
                duration(top, "stop-timeout", Duration.ZERO).orElse(STOP_TIMEOUT),
                top.optional("monitor").map(MonitorEntry::read).orElse(Optional.of(MonitorEntry.DEFAULT)),
                top.optional("alerts").map(RelayFile::webhook),
                top.optional("journal").flatMap(value -> value.as(RelayFile::journal)),
                destinations(top.required("destinations")));
    }

    /** A builder with all but the destinations. */
    Relay.Builder builder(Outbox outbox) {
        Relay.Builder builder = Relay.builder(outbox);
        source.ifPresent(builder::source);
        pollInterval.ifPresent(builder::pollInterval);
        lease.ifPresent(builder::lease);
        alerts.ifPresent(builder::listener);
        journal.ifPresent(builder::journal);
        return builder.stopTimeout(stopTimeout);
    }

    /** For example {@code events (kafka), audit (http)}. */
    String summary() {
        return String.join(", ", destinations.stream().map(Object::toString).toList());
    }

    private static Listener webhook(Value alerts) {
        Value url = alerts.section(List.of("webhook")).required("webhook");
        try {
            URI uri = new URI(url.text());
            return url.checking(() -> AlertWebhook.to(uri));
        } catch (URISyntaxException quotesTheUrl) {
            throw url.error("Expected an http or https URL. Escape spaces and symbols in it with %.");
        }
    }

    private static Optional<Path> journal(String text) {
        return Policy.of(Map.of("journal", text)).journal();
    }

    /** The range is the builder's, which can't be asked before the database is open. */
    private static Optional<Duration> duration(Value.Section top, String key, Duration least) {
        return top.optional(key).map(value -> {
            Duration duration = value.as(text -> Settings.duration(key, text));
            if (duration.compareTo(least) < 0 || duration.compareTo(Duration.ofHours(1)) > 0) {
                throw value.error("Expected a duration from " + Settings.text(least) + " to 1h.");
            }
            return duration;
        });
    }

    private static List<DestinationEntry> destinations(Value value) {
        Map<String, Value> named = value.entries();
        if (named.isEmpty() || named.size() > MOST_DESTINATIONS) {
            throw value.error("Expected 1 to " + MOST_DESTINATIONS + " destinations.");
        }
        List<DestinationEntry> destinations = new ArrayList<>();
        named.forEach((name, entry) -> destinations.add(DestinationEntry.read(name, entry)));
        return destinations;
    }
}
