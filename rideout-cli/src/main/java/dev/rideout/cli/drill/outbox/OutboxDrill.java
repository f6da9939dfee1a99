package dev.rideout.cli.drill.outbox;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.drill.outbox.Kill.Victim;
import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Outbox;
import dev.rideout.testkit.DatabaseServer;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * Producers keep writing while the relay, the broker and the database are killed in turn.
 *
 * <pre>{@code
 * OutboxReport report = new OutboxDrill(server, "a private H2", "app", Duration.ofSeconds(1), progress).run(() -> false);
 * }</pre>
 *
 * @param description the server's, for the report
 * @param database an empty database on the server. The tables go into a schema of the same name
 * @param outage how long each victim stays dead, at least
 */
public record OutboxDrill(
        DatabaseServer server, String description, String database, Duration outage, PrintWriter progress) {

    /** Below a webhook's concurrency, so that this limit is the one that binds. */
    static final int MAX_IN_FLIGHT = 10;

    static final String DESTINATION = "drill";

    /** Runs with a webhook receiver as the broker. Once {@code cancelled}, it cleans up and throws. */
    public OutboxReport run(BooleanSupplier cancelled) throws SQLException {
        var waits = new Waits(cancelled);
        try (Folder folder = Folder.create();
                var receiver = new Receiver(folder, waits)) {
            receiver.process().start();
            return run(receiver, waits);
        } catch (Waits.Stall e) {
            throw new UsageException("Cannot run the drill", e);
        }
    }

    OutboxReport run(Broker broker, Waits waits) throws SQLException {
        progress.println("Drilling the outbox on " + description + ", with " + broker.description() + ".");
        try (Folder folder = Folder.create();
                var relay = new ChildJvm(
                        folder,
                        waits,
                        "relay",
                        folder.write("relay.yaml", relayFile(broker)).toString());
                Database db = Database.builder(url())
                        .user(server.user().name())
                        .password(server.user().password())
                        .poolSize(Producers.THREADS + 1)
                        .open()) {
            Outbox outbox = waits.forResult(
                    "the outbox's tables",
                    () -> Outbox.builder(db.dataSource()).schema(database).open());
            try (var producers = new Producers(db.dataSource(), outbox, database, broker.topic())) {
                try (Connection connection = server.connect(database, server.user())) {
                    producers.createTable(connection);
                }
                relay.start();
                return direct(new Director(outbox, producers, relay, broker, Killable.of(server), waits, progress));
            }
        }
    }

    private OutboxReport direct(Director director) throws SQLException {
        List<Kill> kills = new ArrayList<>();
        Optional<String> stall = Optional.empty();
        try {
            director.warmUp();
            for (Victim victim : Victim.values()) {
                director.catchUp();
                kills.add(director.strike(victim, outage));
            }
            director.drain();
        } catch (Waits.Stall e) {
            if (!server.isRunning() || !director.broker().process().isRunning()) {
                throw e;
            }
            stall = Optional.of(String.valueOf(e.getMessage()));
            director.producers().stop();
            director.waits().until("the producers to stop", director.producers()::haveStopped);
        }

        progress.println("Auditing.");
        director.relay().kill();
        Producers producers = director.producers();
        try (Connection connection = server.connect(database, server.user())) {
            return new OutboxReport(
                    description,
                    director.broker().description(),
                    producers.tally(),
                    kills,
                    Audit.of(
                            producers.rows(connection),
                            producers.confirmed(),
                            director.broker().arrivals()),
                    director.backlog().deadLetters(),
                    stall);
        }
    }

    private String url() {
        return server.url(server.port(), database);
    }

    /** JSON is YAML too. All but the limit on messages in flight is left at its default. */
    private String relayFile(Broker broker) {
        var mapper = new ObjectMapper();
        ObjectNode file = mapper.createObjectNode();
        file.putObject("database")
                .put("url", url())
                .put("user", server.user().name())
                .put("password", server.user().password())
                .put("schema", database);
        ObjectNode destination = mapper.valueToTree(broker.destination());
        file.putObject("destinations").set(DESTINATION, destination.put("max-in-flight", MAX_IN_FLIGHT));
        return file.toPrettyString();
    }
}
