package dev.rideout.cli.outbox;

import static dev.rideout.cli.outbox.OutboxOptions.count;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.outbox.DeadLetter;
import dev.rideout.outbox.DeadLetters;
import dev.rideout.outbox.Outbox;
import dev.rideout.spi.Settings;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code rideout dead list --url URL}. */
@Command(name = "dead", description = "Lists, shows, retries and discards an outbox's dead letters.")
public final class DeadCommand {
    private final Terminal terminal;

    public DeadCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(name = "list", description = "Lists dead letters, without their payloads.")
    void list(
            @Mixin Filter filter,
            @Option(
                            names = "--limit",
                            paramLabel = "N",
                            defaultValue = "100",
                            description = "The most to list, up to 10000. Default: 100.")
                    int limit,
            @Mixin OutboxOptions options) {
        List<DeadLetter> letters =
                options.use(terminal, outbox -> filter.on(outbox).list(limit));
        if (options.json()) {
            ArrayNode all = JsonNodeFactory.instance.arrayNode();
            letters.forEach(letter -> all.add(Letters.json(letter)));
            terminal.print(all);
        } else {
            Letters.print(letters, terminal.out());
        }
        if (letters.size() == limit) {
            terminal.err().println("The list ends at --limit " + limit + ", and there may be more.");
        }
    }

    @Command(name = "show", description = "Shows a dead letter with its headers, its payload and the error's details.")
    void show(
            @Parameters(paramLabel = "ID", description = "The message's or job's id.") String id,
            @Mixin Filter filter,
            @Mixin OutboxOptions options) {
        List<DeadLetter.Whole> letters =
                options.use(terminal, outbox -> filter.on(outbox).withId(id).show());
        if (letters.isEmpty()) {
            throw filter.noMatch(id, "");
        }
        if (options.json()) {
            ArrayNode all = JsonNodeFactory.instance.arrayNode();
            letters.forEach(letter -> all.add(Letters.json(letter)));
            terminal.print(all);
        } else {
            letters.forEach(letter -> Letters.print(letter, terminal.out()));
        }
    }

    @Command(name = "retry", description = "Puts dead letters back, in front of the messages that waited for them.")
    void retry(@Mixin Choice choice, @Mixin Filter filter, @Mixin OutboxOptions options) {
        long count = change(choice, filter, options, DeadLetters::retry);
        options.report(terminal, "retried", count, "Put back " + count(count, "dead letter") + ".");
    }

    @Command(name = "discard", description = "Deletes dead letters for good, and lets their keys go on.")
    void discard(@Mixin Choice choice, @Mixin Filter filter, @Mixin OutboxOptions options) {
        long count = change(choice, filter, options, DeadLetters::discard);
        options.report(terminal, "discarded", count, "Discarded " + count(count, "dead letter") + ".");
    }

    private long change(Choice choice, Filter filter, OutboxOptions options, Change change) {
        if (choice.all != choice.ids.isEmpty()) {
            throw new UsageException(choice.all ? "Give ids or --all, not both." : "Give the ids, or --all.");
        }
        return options.use(terminal, outbox -> {
            DeadLetters letters = filter.on(outbox);
            if (choice.all) {
                return change.apply(letters);
            }
            var ids = new LinkedHashSet<>(choice.ids);
            for (String id : ids) {
                if (letters.withId(id).list(1).isEmpty()) {
                    throw filter.noMatch(id, " Nothing was changed.");
                }
            }
            long count = 0;
            for (String id : ids) {
                count += change.apply(letters.withId(id));
            }
            return count;
        });
    }

    private interface Change {
        long apply(DeadLetters letters) throws SQLException;
    }

    static final class Choice {
        @Parameters(paramLabel = "ID", description = "A message's or job's id.")
        private List<String> ids = new ArrayList<>();

        @Option(names = "--all", description = "All that pass the filters.")
        private boolean all;
    }

    static final class Filter {
        @Option(
                names = "--destination",
                paramLabel = "NAME",
                description = "Only this destination's. Jobs are under 'jobs'.")
        private @Nullable String destination;

        @Option(names = "--topic", paramLabel = "TOPIC", description = "Only those of this topic.")
        private @Nullable String topic;

        DeadLetters on(Outbox outbox) {
            DeadLetters letters = destination == null
                    ? outbox.deadLetters()
                    : outbox.deadLetters().at(destination);
            return topic == null ? letters : letters.ofTopic(topic);
        }

        UsageException noMatch(String id, String more) {
            String among = destination == null && topic == null ? "" : " that passes the filters";
            return new UsageException("No dead letter" + among + " has the id " + Settings.quote(id) + "." + more);
        }
    }
}
