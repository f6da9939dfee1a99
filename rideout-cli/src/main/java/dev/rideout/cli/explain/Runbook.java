package dev.rideout.cli.explain;

import static dev.rideout.spi.Settings.text;

import dev.rideout.Policy;
import java.io.PrintWriter;
import java.util.List;

/** An explanation as a Markdown page for whoever is on call. A user's text appears only inside code spans. */
final class Runbook {
    private final Explanation explanation;
    private final Policy policy;
    private final Advice advice;
    private final PrintWriter out;

    private Runbook(Explanation explanation, PrintWriter out) {
        this.explanation = explanation;
        this.out = out;
        policy = explanation.policy();
        advice = explanation.database() ? new DatabaseAdvice(explanation) : new CallAdvice(explanation);
    }

    static void print(Explanation explanation, PrintWriter out) {
        var runbook = new Runbook(explanation, out);
        out.println("# Runbook: "
                + explanation
                        .source()
                        .address()
                        .map(Words::code)
                        .orElse(explanation.subject().phrase()));
        runbook.paragraph(runbook.advice.summary());
        runbook.warnings();
        runbook.flow();
        runbook.worstCase();
        runbook.errors();
        runbook.steps();
        runbook.settings();
    }

    private void warnings() {
        List<Warnings.Warning> warnings = Warnings.of(explanation);
        if (!warnings.isEmpty()) {
            heading("Warnings");
            bullets(warnings.stream().map(Warnings.Warning::message).toList());
        }
        if (!explanation.source().notes().isEmpty()) {
            heading("How the settings were read");
            bullets(explanation.source().notes().stream().map(Words::code).toList());
        }
    }

    private void flow() {
        heading(explanation.database() ? "From query to result" : "From call to result");
        paragraph("```mermaid");
        Diagram.of(explanation).forEach(out::println);
        out.println("```");
        bullets(advice.flow());
    }

    private void worstCase() {
        heading("Worst-case wait");
        paragraph("**" + explanation.setting("deadline")
                + (explanation.subject() == Subject.HTTP ? "**, the deadline, limits retries." : "**, the deadline.")
                + " These bounds hold whatever the jitter draws:");
        table(
                List.of("When", "A caller waits at most"),
                new WorstCase(explanation)
                        .bounds().stream()
                                .map(bound -> List.of(bound.when(), text(bound.most())))
                                .toList());
        paragraph("While the circuit is open, a call is refused without waiting for it. What the bounds leave out:");
        bullets(advice.beyondTheDeadline());
    }

    private void errors() {
        heading("What each error means");
        table(List.of("Error", "What happened", "The data", "What to do"), advice.errors());
    }

    private void steps() {
        heading("What to do");
        subheading("When an alert fires");
        paragraph("Alerts are lines with `ALERT` in the log `dev.rideout`."
                + (explanation.driver().value(DriverKeys.WEBHOOK).isEmpty()
                        ? ""
                        : " They also go to the webhook in `alert-webhook`."));
        table(List.of("Alert", "Means", "What to do"), advice.alerts());
        subheading("To force the circuit");
        paragraph(advice.forcing() + " An order holds in one process, until the next order or a restart.");
        table(
                List.of("In JMX", "In code", "Effect"),
                List.of(
                        List.of(
                                "`forceOpen`",
                                "`force(Force.OPEN)`",
                                "New work fails at once, as for maintenance. Work under way finishes."),
                        List.of(
                                "`forceClosed`",
                                "`force(Force.CLOSED)`",
                                "The circuit never opens."
                                        + (explanation.database()
                                                ? " Callers still wait for a server that is away, each up to the deadline."
                                                : " A struggling server gets every call.")),
                        List.of(
                                "`release`",
                                "`force(Force.NONE)`",
                                "The circuit decides for itself again. Don't forget this step.")));
        subheading("Afterwards");
        String journal = explanation.setting("journal");
        paragraph(
                policy.journal().isPresent()
                        ? "Events go to the journal " + Words.code(journal) + ", whose older parts end in `.1` to `.4`."
                                + " Collect these from every process, and name them all:"
                        : "**No journal is set**, so an outage leaves only log lines. Set `"
                                + (explanation.database() ? "rideout." : "")
                                + "journal=FILE` before the next one, and then run:");
        paragraph(Words.code("rideout report " + (policy.journal().isPresent() ? Words.path(journal) : "FILE")
                + " --html outage.html"));
        paragraph("The page shows how much of the recovery was the server and how much was backoff."
                + " Try other settings with `rideout simulate`, and check them with `rideout explain`.");
    }

    private void settings() {
        heading("Settings in force");
        table(
                List.of("Key", "Value", "From"),
                explanation.settings().entrySet().stream()
                        .map(setting -> List.of(
                                Words.cell(setting.getKey()), Words.cell(setting.getValue()), origin(setting.getKey())))
                        .toList());
        paragraph("Written by `rideout explain --runbook`. Write it again when a setting changes.");
    }

    private String origin(String key) {
        return explanation
                .source()
                .origin(key)
                .map(Words::cell)
                .orElse(explanation.isSet(key) ? "the preset" : "default");
    }

    private void heading(String title) {
        paragraph("## " + title);
    }

    private void subheading(String title) {
        paragraph("### " + title);
    }

    private void paragraph(String text) {
        out.println();
        out.println(text);
    }

    private void bullets(List<String> items) {
        out.println();
        items.forEach(item -> out.println("- " + item));
    }

    private void table(List<String> header, List<List<String>> rows) {
        paragraph(row(header));
        out.println("|" + " --- |".repeat(header.size()));
        rows.forEach(cells -> out.println(row(cells)));
    }

    private static String row(List<String> cells) {
        return "| " + String.join(" | ", cells) + " |";
    }
}
