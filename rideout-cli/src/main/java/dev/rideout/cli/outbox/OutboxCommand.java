package dev.rideout.cli.outbox;

import static dev.rideout.cli.command.Terminal.count;

import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.outbox.Outbox;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code rideout outbox status --url URL}. */
@Command(name = "outbox", description = "Shows an outbox's backlog, and takes destinations and topics away.")
public final class OutboxCommand {
    private static final String DISCARD = "Delete the messages and dead letters that this leaves behind.";
    private static final String RELAYS_FIRST = "Change every relay's file first, or its next start undoes this.";

    private final Terminal terminal;

    public OutboxCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(
            name = "status",
            description = "Shows what waits for each destination, unwanted topics, jobs, and CDC's slot.")
    void status(@Mixin OutboxOptions options) {
        var report = new StatusReport(options.use(terminal, Outbox::status));
        if (options.json()) {
            terminal.print(report.json());
        } else {
            report.print(terminal.out());
        }
    }

    @Command(
            name = "remove",
            description = {"Removes a destination.", RELAYS_FIRST})
    void remove(
            @Parameters(paramLabel = "NAME", description = "The destination.") String name,
            @Option(names = "--discard", description = DISCARD) boolean discard,
            @Mixin OutboxOptions options) {
        long gone = narrow(options, outbox -> outbox.destinations().remove(name, discard));
        options.report(
                terminal, "discarded", gone, "Removed " + name + ", and discarded " + count(gone, "message") + ".");
    }

    @Command(
            name = "topics",
            description = {"Gives a destination exactly these topics.", RELAYS_FIRST})
    void topics(
            @Parameters(index = "0", paramLabel = "NAME", description = "The destination.") String name,
            @Parameters(
                            index = "1..*",
                            arity = "1..*",
                            paramLabel = "TOPIC",
                            description = "A topic that it keeps or gains.")
                    List<String> topics,
            @Option(names = "--discard", description = DISCARD) boolean discard,
            @Mixin OutboxOptions options) {
        long gone = narrow(options, outbox -> outbox.destinations().setTopics(name, topics, discard));
        options.report(
                terminal,
                "discarded",
                gone,
                name + " now takes " + String.join(", ", topics) + ". Discarded " + count(gone, "message") + ".");
    }

    @Command(
            name = "discard",
            description = "Deletes the messages that relays set aside, as no destination wants them.")
    void discard(
            @Option(names = "--topic", required = true, paramLabel = "TOPIC", description = "Their topic.")
                    String topic,
            @Mixin OutboxOptions options) {
        long gone = options.use(terminal, outbox -> outbox.destinations().discardUnwanted(topic));
        options.report(terminal, "discarded", gone, "Discarded " + count(gone, "unwanted message") + ".");
    }

    @Command(name = "drop-slot", description = "Removes the replication slot and the publication that CDC has left.")
    void dropSlot(@Mixin OutboxOptions options) {
        boolean dropped = options.dropSlot(terminal);
        options.report(
                terminal,
                "dropped",
                dropped ? 1 : 0,
                dropped ? "The slot and the publication are gone." : "There was no slot and no publication.");
    }

    private long narrow(OutboxOptions options, OutboxOptions.Work<Long> change) {
        return options.use(terminal, outbox -> {
            try {
                return change.run(outbox);
            } catch (IllegalStateException wouldDropMessages) {
                throw new UsageException(
                        String.valueOf(wouldDropMessages.getMessage()).replaceFirst("\\.?$", " (--discard)."));
            }
        });
    }
}
