package dev.rideout.cli.explain;

import dev.rideout.Policy;
import dev.rideout.cli.command.Table;
import dev.rideout.cli.command.Terminal;
import dev.rideout.spi.Settings;
import java.io.PrintWriter;
import java.util.List;
import java.util.stream.Stream;

/** An explanation for people. */
final class TextExplanation {
    private static final int MOST_ROWS = 20;

    private TextExplanation() {}

    static void print(Explanation explanation, PrintWriter out) {
        out.println("Settings for " + explanation.subject().phrase());
        Table settings = Table.ofText();
        explanation
                .settings()
                .forEach((key, value) ->
                        settings.row(key, Terminal.visible(value), explanation.isSet(key) ? "(set)" : ""));
        settings.print(out);
        out.println();
        printRetries(explanation, out);
        out.println();
        if (explanation.subject() != Subject.HTTP) {
            printProbes(explanation, out);
            out.println();
        }
        if (!explanation.database()) {
            out.println("Without a probe, the circuit opens on " + explanation.openingRule() + ".");
            out.println("The first trial call follows within " + explanation.setting("half-open-after") + ".");
            out.println();
        }
        out.println("Longest wait, whatever the jitter");
        Table bounds = Table.ofText();
        new WorstCase(explanation).bounds().forEach(bound -> bounds.row(bound.when(), Settings.text(bound.most())));
        bounds.print(out);
        List<String> remarks = remarks(explanation);
        if (!remarks.isEmpty()) {
            out.println();
            remarks.forEach(out::println);
        }
    }

    /** The notes and warnings, a line each. */
    static List<String> remarks(Explanation explanation) {
        return Stream.concat(
                        explanation.source().notes().stream().map(note -> "Note: " + Terminal.visible(note)),
                        Warnings.of(explanation).stream().map(warning -> "Warning: " + warning.message()))
                .toList();
    }

    private static void printRetries(Explanation explanation, PrintWriter out) {
        Policy policy = explanation.policy();
        Schedule retries = explanation.retries();
        String what = explanation.database()
                ? "Retry of an autocommit statement after a deadlock, lock timeout or serialization failure"
                : "Retry of a call after a transient failure";
        if (retries.waits().isEmpty()) {
            out.println(what + ": none");
            return;
        }
        out.println(what + " (" + explanation.spread("") + ")");
        print("retry", retries, out);
        int inTime = retries.within(policy.deadline());
        out.println(
                inTime < retries.waits().size()
                        ? "  At these waits the deadline of " + explanation.setting("deadline") + " leaves room for "
                                + (inTime + 1) + " of the " + policy.maxAttempts() + " attempts."
                        : "  Gives up after " + policy.maxAttempts() + " attempts, or at the deadline of "
                                + explanation.setting("deadline") + ".");
    }

    private static void printProbes(Explanation explanation, PrintWriter out) {
        out.println("Reconnect after a lost connection" + (explanation.database() ? "" : ", where there is a probe")
                + " (" + explanation.spread("reconnect.") + ")");
        print("probe", explanation.probes(), out);
        out.println("  Callers wait for up to " + explanation.setting("deadline") + ". The circuit opens after "
                + Settings.text(explanation.policy().opensAfter()) + ": calls then fail at once, and probing goes on.");
    }

    private static void print(String step, Schedule schedule, PrintWriter out) {
        Table table = Table.ofFigures().row(step, "wait", "waited in all");
        List<Schedule.Run> runs = schedule.runs();
        for (Schedule.Run run : runs.subList(0, Math.min(runs.size(), MOST_ROWS))) {
            table.row(
                    run.first() + (run.last() > run.first() ? "-" + run.last() : ""),
                    Settings.text(run.each()),
                    Settings.text(run.total()));
        }
        if (schedule.truncated() || runs.size() > MOST_ROWS) {
            table.row("...", "", "");
        }
        table.print(out);
    }
}
