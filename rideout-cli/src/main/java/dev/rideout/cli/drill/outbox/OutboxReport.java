package dev.rideout.cli.drill.outbox;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.cli.command.Table;
import dev.rideout.cli.drill.outbox.Kill.Victim;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** A finished outbox drill and the verdict on it, as in {@code report.passed() ? 0 : 1}. */
public final class OutboxReport {
    private static final Duration RESUME_LIMIT = Duration.ofSeconds(2);

    private final String database;
    private final String broker;
    private final Producers.Tally written;
    private final List<Kill> kills;
    private final Audit audit;
    private final long deadLetters;
    private final Optional<String> stall;

    /** {@code stall} says why the drill ended early, if it did. */
    OutboxReport(
            String database,
            String broker,
            Producers.Tally written,
            List<Kill> kills,
            Audit audit,
            long deadLetters,
            Optional<String> stall) {
        this.database = database;
        this.broker = broker;
        this.written = written;
        this.kills = List.copyOf(kills);
        this.audit = audit;
        this.deadLetters = deadLetters;
        this.stall = stall;
    }

    public boolean passed() {
        return problems().isEmpty();
    }

    List<String> problems() {
        return Stream.concat(violations().stream(), delays().stream()).toList();
    }

    /** The problems that a slow machine is no excuse for. */
    private List<String> violations() {
        var found = new ArrayList<String>();
        stall.ifPresent(found::add);
        note(found, audit.lost(), "Committed messages that never arrived");
        note(found, audit.forgotten(), "Commits that the database confirmed and then lost");
        note(found, audit.fromRolledBack(), "Messages that arrived from transactions that did not commit");
        note(found, audit.outOfOrder(), "Messages that first arrived after a later one of their key");
        note(found, deadLetters, "Dead letters");
        for (Victim victim : Victim.values()) {
            if (stall.isEmpty() && kills.stream().noneMatch(kill -> kill.victim() == victim && kill.fired())) {
                found.add("The " + victim + " was not killed with messages in flight, so the run shows too little.");
            }
        }
        for (Kill kill : kills) {
            if (duplicates(kill) > OutboxDrill.MAX_IN_FLIGHT) {
                found.add("Killing the " + kill.victim() + " caused " + duplicates(kill) + " duplicates, and at most "
                        + OutboxDrill.MAX_IN_FLIGHT + " messages may be in flight.");
            }
        }
        return found;
    }

    private static void note(List<String> found, long count, String what) {
        if (count > 0) {
            found.add(what + ": " + count + ".");
        }
    }

    private List<String> delays() {
        return kills.stream()
                .filter(kill -> kill.resume().compareTo(RESUME_LIMIT) > 0)
                .map(kill -> "Delivery resumed " + millis(kill.resume()) + " after the " + kill.victim()
                        + " returned, and the limit is " + millis(RESUME_LIMIT) + ". A busy machine can cause that.")
                .toList();
    }

    /** Every duplicate counts against some fault: the last to begin before it, or else the first. */
    private int duplicates(Kill kill) {
        int index = kills.indexOf(kill);
        return audit.duplicates(
                index == 0 ? 0 : kill.arrivalsBefore(),
                index == kills.size() - 1
                        ? Long.MAX_VALUE
                        : kills.get(index + 1).arrivalsBefore());
    }

    public void print(PrintWriter out) {
        out.println("The outbox on " + database + ", with " + broker + ": " + Producers.THREADS + " producers, "
                + Producers.KEYS + " keys, max-in-flight " + OutboxDrill.MAX_IN_FLIGHT + ".");
        out.println();
        if (!kills.isEmpty()) {
            Table faults = Table.ofFigures();
            row(faults, "kill -9 of the", Kill::victim);
            row(faults, "unacknowledged at the kill", Kill::unacknowledged);
            row(faults, "committed while it was dead", Kill::writtenMeanwhile);
            row(faults, "duplicates (at most " + OutboxDrill.MAX_IN_FLIGHT + ")", this::duplicates);
            row(faults, "from its return to delivery", kill -> millis(kill.resume()));
            row(
                    faults,
                    "from its spawn to delivery",
                    kill -> millis(kill.startUp().plus(kill.resume())));
            faults.print(out);
            out.println();
        }
        Table.ofFigures()
                .row("transactions committed", "" + audit.rows())
                .row("  of those, late", "" + written.late())
                .row("transactions rolled back", "" + written.rolledBack())
                .row("errors seen by producers", "" + written.errors())
                .row("arrivals", "" + audit.arrivals())
                .row("lost", "" + audit.lost())
                .row("from rolled-back transactions", "" + audit.fromRolledBack())
                .row("out of order", "" + audit.outOfOrder())
                .row("dead letters", "" + deadLetters)
                .print(out);
        out.println();
        problems().forEach(problem -> out.println("FAILED: " + problem));
        if (passed()) {
            out.println("PASSED: every committed message arrived, in order for its key, and no other did.");
        }
    }

    /** The field names are a contract, so they are spelled out here and not derived. */
    public ObjectNode json() {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.put("scenario", "outbox");
        json.put("database", database);
        json.put("broker", broker);
        json.put("max_in_flight", OutboxDrill.MAX_IN_FLIGHT);
        json.put("passed", passed());
        json.put("correct", violations().isEmpty());
        json.put("resumed_in_time", stall.isEmpty() && delays().isEmpty());
        problems().forEach(json.putArray("problems")::add);
        ArrayNode faults = json.putArray("faults");
        for (Kill kill : kills) {
            faults.addObject()
                    .put("killed", kill.victim().toString())
                    .put("fired", kill.fired())
                    .put("unacknowledged", kill.unacknowledged())
                    .put("committed_meanwhile", kill.writtenMeanwhile())
                    .put("duplicates", duplicates(kill))
                    .put("resume_ms", kill.resume().toMillis())
                    .put(
                            "resume_from_spawn_ms",
                            kill.startUp().plus(kill.resume()).toMillis());
        }
        json.putObject("totals")
                .put("committed", audit.rows())
                .put("committed_late", written.late())
                .put("rolled_back", written.rolledBack())
                .put("producer_errors", written.errors())
                .put("arrivals", audit.arrivals())
                .put("lost", audit.lost())
                .put("lost_by_database", audit.forgotten())
                .put("from_rolled_back", audit.fromRolledBack())
                .put("out_of_order", audit.outOfOrder())
                .put("duplicates", audit.repeats().size())
                .put("dead_letters", deadLetters);
        return json;
    }

    private void row(Table table, String label, Function<Kill, Object> cell) {
        table.row(Stream.concat(Stream.of(label), kills.stream().map(cell).map(String::valueOf))
                .toList());
    }

    private static String millis(Duration time) {
        return time.toMillis() + " ms";
    }
}
