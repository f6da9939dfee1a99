package dev.rideout.cli.outbox;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.cli.command.Table;
import dev.rideout.cli.command.Terminal;
import dev.rideout.outbox.Status;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.stream.Stream;

/** An outbox's status, for people and for scripts. */
record StatusReport(Status status) {

    void print(PrintWriter out) {
        if (status.destinations().isEmpty()) {
            out.println("No destination is registered. A relay registers its own when it starts.");
        } else {
            Table table = table("destination", "backlog", "oldest", "parked keys", "dead letters", "relays", "topics");
            for (Status.Backlog one : status.destinations()) {
                row(
                        table,
                        one.destination(),
                        one.messages(),
                        age(one.oldest()),
                        one.parkedKeys(),
                        one.deadLetters(),
                        one.relays(),
                        one.topics().isEmpty() ? "(all)" : String.join(", ", one.topics()));
            }
            table.print(out);
        }
        if (!status.unwanted().isEmpty()) {
            Table table = table("unwanted topic", "messages", "oldest");
            status.unwanted().forEach(one -> row(table, one.topic(), one.messages(), age(one.oldest())));
            out.println();
            table.print(out);
        }
        if (!status.jobs().isEmpty()) {
            Table table = table("job type", "waiting", "overdue", "running", "dead letters");
            for (Status.Jobs one : status.jobs()) {
                row(table, one.type(), one.waiting(), age(one.oldest()), one.running(), one.deadLetters());
            }
            out.println();
            table.print(out);
        }
        for (Status.Slot slot : status.slots()) {
            out.println();
            out.println(
                    "The replication slot " + slot.name() + " keeps " + slot.retainedBytes() + " bytes of WAL"
                            + (slot.active()
                                    ? ", and a relay reads it."
                                    : ", and no relay reads it. Unless one with CDC is starting, run: rideout outbox drop-slot"));
        }
    }

    JsonNode json() {
        ObjectNode all = JsonNodeFactory.instance.objectNode();
        ArrayNode destinations = all.putArray("destinations");
        for (Status.Backlog one : status.destinations()) {
            ArrayNode topics = destinations
                    .addObject()
                    .put("name", one.destination())
                    .put("backlog", one.messages())
                    .put("oldest_ms", one.oldest().toMillis())
                    .put("parked_keys", one.parkedKeys())
                    .put("dead_letters", one.deadLetters())
                    .put("relays", one.relays())
                    .putArray("topics");
            one.topics().forEach(topics::add);
        }
        ArrayNode unwanted = all.putArray("unwanted");
        for (Status.Unwanted one : status.unwanted()) {
            unwanted.addObject()
                    .put("topic", one.topic())
                    .put("messages", one.messages())
                    .put("oldest_ms", one.oldest().toMillis());
        }
        ArrayNode jobs = all.putArray("jobs");
        for (Status.Jobs one : status.jobs()) {
            jobs.addObject()
                    .put("type", one.type())
                    .put("waiting", one.waiting())
                    .put("overdue_ms", one.oldest().toMillis())
                    .put("running", one.running())
                    .put("dead_letters", one.deadLetters());
        }
        ArrayNode slots = all.putArray("slots");
        for (Status.Slot one : status.slots()) {
            slots.addObject()
                    .put("name", one.name())
                    .put("active", one.active())
                    .put("retained_bytes", one.retainedBytes());
        }
        return all;
    }

    private static Table table(String... headings) {
        return Table.ofText().row(headings);
    }

    private static void row(Table table, Object... cells) {
        table.row(
                Stream.of(cells).map(cell -> Terminal.visible(cell.toString())).toList());
    }

    static String age(Duration age) {
        if (age.isZero()) {
            return "-";
        } else if (age.toDays() > 0) {
            return age.toDays() + "d " + age.toHoursPart() + "h";
        } else if (age.toHours() > 0) {
            return age.toHours() + "h " + age.toMinutesPart() + "m";
        }
        return (age.toMinutes() > 0 ? age.toMinutes() + "m " : "") + age.toSecondsPart() + "s";
    }
}
