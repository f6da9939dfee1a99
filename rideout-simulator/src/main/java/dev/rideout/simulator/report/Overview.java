package dev.rideout.simulator.report;

import static dev.rideout.simulator.report.Words.count;
import static dev.rideout.simulator.report.Words.date;
import static dev.rideout.simulator.report.Words.number;

import dev.rideout.simulator.report.Tally.What;
import java.util.ArrayList;
import java.util.List;

/** The words before and after the outages: what was read, what was left out, and what happened in between. */
final class Overview {
    private Overview() {}

    static void opening(Ledger ledger, List<Finding> findings, Sheet sheet) {
        if (ledger.events == 0) {
            sheet.paragraph("The journal is empty: it holds no events.");
        } else {
            long outages = findings.size() + ledger.outagesLeftOut;
            sheet.paragraph((outages == 0 ? "No outage" : count(outages, "outage")) + " in "
                    + count(ledger.events, "event") + " from " + count(ledger.files, "file") + ", " + date(ledger.first)
                    + " to " + date(ledger.last) + "." + (outages == 0 ? " Every circuit stayed closed." : ""));
        }
        notes(ledger).forEach(sheet::note);
        if (findings.size() > 1) {
            sheet.table(
                    List.of("Outage", "Dependency", "Began", "Lasted", "Gave up", "Refused or shed", "End"),
                    findings.stream().map(Overview::row).toList());
        }
    }

    private static List<String> row(Finding finding) {
        Outage outage = finding.outage();
        return List.of(
                number(finding.number()),
                outage.dependency,
                date(outage.began),
                Story.length(outage),
                number(outage.tally.count(What.GAVE_UP)),
                number(outage.tally.count(What.REJECTED) + outage.tally.count(What.SHED)),
                Story.ending(outage));
    }

    static List<String> notes(Ledger ledger) {
        List<String> notes = new ArrayList<>();
        if (ledger.repeats > 0) {
            notes.add("Skipped " + count(ledger.repeats, "file") + " whose lines another file holds too.");
        }
        if (ledger.damaged > 0) {
            notes.add("Skipped " + count(ledger.damaged, "cut-off or damaged line") + ".");
        }
        if (ledger.oversized > 0) {
            notes.add("Skipped " + count(ledger.oversized, "line") + " of " + (JournalReader.LONGEST_LINE >> 10)
                    + " KiB or more.");
        }
        if (ledger.dropped > 0) {
            notes.add("The writers dropped " + count(ledger.dropped, "event")
                    + ", being behind or unable to write, so counts may be too low.");
        }
        if (ledger.stepsBack() > 0) {
            notes.add("Time runs backwards in " + count(ledger.stepsBack(), "place") + ": a clock was set back, or"
                    + " files were joined out of order or overlap. An outage there may be split, or counted twice.");
        }
        if (ledger.eventsLeftOut > 0) {
            notes.add("Only the first " + Ledger.MOST_DEPENDENCIES + " dependencies are covered, which leaves out "
                    + count(ledger.eventsLeftOut, "event") + ".");
        }
        if (ledger.episodesCutShort > 0) {
            notes.add("Only " + Ledger.MOST_CIRCUITS + " circuits are followed at once, so "
                    + count(ledger.episodesCutShort, "account") + " of an outage may have been cut short.");
        }
        if (ledger.outagesLeftOut > 0) {
            notes.add("Only the " + Ledger.MOST_OUTAGES + " longest outages are listed, which leaves out "
                    + number(ledger.outagesLeftOut) + ". Among those, one that several processes saw may count"
                    + " once for each.");
        }
        if (ledger.outages.size() > OutageReport.MOST_DETAILED) {
            notes.add("Only " + OutageReport.MOST_DETAILED
                    + " outages are shown in detail: any that are still going, then the longest.");
        }
        return notes;
    }

    static void closing(Ledger ledger, List<Finding> findings, Sheet sheet) {
        var rest = new Tally();
        rest.add(ledger.unlisted);
        findings.stream().filter(finding -> !finding.detailed()).forEach(finding -> rest.add(finding.outage().tally));
        if (!rest.isEmpty()) {
            sheet.heading("In the outages not shown in detail");
            Story.tally(rest, sheet);
        }
        for (History history : ledger.histories.values()) {
            if (!history.between.isEmpty()) {
                sheet.heading("While the circuit was closed: " + history.dependency);
                Story.tally(history.between, sheet);
            }
        }
    }
}
