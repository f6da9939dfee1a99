package dev.rideout.cli.drill;

import dev.rideout.cli.command.UsageException;
import dev.rideout.simulator.page.Figure;
import dev.rideout.simulator.page.Page;
import dev.rideout.simulator.report.OutageReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** A report to look at: the audit, each round over time, and what Rideout's journal shows. */
final class HtmlReport {
    private HtmlReport() {}

    static void write(Report report, Recorder recorder, Path file) {
        Page page = Page.titled(report.problems().isEmpty() ? "The drill passed" : "The drill failed");
        page.paragraph(Wording.setting(report) + ". Three contenders ran the same bank transfers side by side.");
        Wording.verdict(report).forEach(page::paragraph);
        Wording.skipped(report).forEach(page::note);
        page.figures(Arrays.stream(Contender.values())
                .map(contender -> headline(report, contender))
                .toList());
        if (report.faults().size() > 1) {
            page.heading("All faults").table(Wording.header(), Wording.totals(report));
        }
        page.note("Lost: reported as done, and not in the ledger. Doubled: in the ledger more than once."
                + " Failed but applied: reported as failed, and in the ledger. Hung: never answered.");
        for (Report.FaultResult fault : report.faults()) {
            Trace trace = recorder.traceOf(fault.kind());
            page.heading(fault.kind() + ": " + fault.description());
            page.timeline(Panels.of(fault.kind(), trace));
            page.table(Wording.header(), Wording.rows(fault));
            Wording.causes(fault).ifPresent(page::paragraph);
            if (!trace.dependency().isEmpty()) {
                page.note("In the journal, this round's database is " + trace.dependency() + ".");
            }
        }
        try {
            List<Path> journal = recorder.journal();
            if (!journal.isEmpty()) {
                page.heading("What Rideout's journal shows");
                page.paragraph("This is what 'rideout report' makes of the drill. Unlike the timelines above, it has"
                        + " only the journal to go by, and doesn't know when the server returned.");
                OutageReport.read(journal).drawOn(page);
            }
            page.write(file);
        } catch (IOException e) {
            throw new UsageException("Cannot write the page to " + file, e);
        }
    }

    private static Figure headline(Report report, Contender contender) {
        List<String> harms = Arrays.stream(Count.values())
                .filter(count -> count != Count.OPERATIONS && report.total(count, contender) > 0)
                .map(count -> harm(count, report.total(count, contender)))
                .toList();
        return new Figure(contender.title(), harms.isEmpty() ? "no errors, no harm" : String.join(", ", harms));
    }

    private static String harm(Count count, int total) {
        return total + " " + (count == Count.ERRORS && total == 1 ? "error" : count.title());
    }
}
