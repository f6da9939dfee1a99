package dev.rideout.simulator.report;

import dev.rideout.simulator.page.Page;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * What some journals say of each outage, and what other settings would have done in it.
 *
 * <pre>{@code
 * Page page = Page.titled("Last night");
 * OutageReport.read(List.of(Path.of("app.jsonl"))).drawOn(page);
 * page.write(Path.of("outage.html"));
 * }</pre>
 */
public final class OutageReport {
    static final int MOST_DETAILED = 10;

    private final Ledger ledger;
    private final List<Finding> findings = new ArrayList<>();

    private OutageReport(Ledger ledger) {
        this.ledger = ledger;
        List<Outage> detailed = ledger.outages.stream()
                .sorted(Ledger.BY_WEIGHT.reversed())
                .limit(MOST_DETAILED)
                .toList();
        for (Outage outage : ledger.outages) {
            findings.add(Finding.of(findings.size() + 1, outage, detailed.contains(outage)));
        }
    }

    /**
     * Reads journals, given in any order, in bounded memory.
     *
     * @throws IllegalArgumentException if a path is not a journal that this release can read; the message is for users
     */
    public static OutageReport read(List<Path> journals) throws IOException {
        return new OutageReport(Ledger.read(journals));
    }

    /** Adds the whole report to a page, with a timeline for each outage. */
    public void drawOn(Page page) {
        tell(new PageSheet(page), finding -> new Drawing(finding).drawOn(page));
    }

    /** Writes the report without its charts. */
    public void writeOn(Sheet sheet) {
        tell(sheet, finding -> {});
    }

    /** The report as one JSON object. */
    public String toJson() {
        return Data.of(ledger, findings).toString();
    }

    private void tell(Sheet sheet, Consumer<Finding> draw) {
        Overview.opening(ledger, findings, sheet);
        for (Finding finding : findings) {
            if (finding.detailed()) {
                var story = new Story(finding, sheet);
                story.opening();
                draw.accept(finding);
                story.recovery();
                story.counts();
                story.comparison();
            }
        }
        Overview.closing(ledger, findings, sheet);
    }

    private record PageSheet(Page page) implements Sheet {
        @Override
        public void heading(String text) {
            page.heading(text);
        }

        @Override
        public void subheading(String text) {
            page.subheading(text);
        }

        @Override
        public void paragraph(String text) {
            page.paragraph(text);
        }

        @Override
        public void note(String text) {
            page.note(text);
        }

        @Override
        public void code(String text) {
            page.code(text);
        }

        @Override
        public void table(List<String> header, List<List<String>> rows) {
            page.table(header, rows);
        }
    }
}
