package dev.rideout.cli.report;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.simulator.page.Page;
import dev.rideout.simulator.report.OutageReport;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code rideout report app.jsonl* --html outage.html}. */
@Command(
        name = "report",
        description = "Tells what happened in each outage of a journal, and which settings would have done better.",
        footerHeading = "%nExamples:%n",
        footer = {"  rideout report app.jsonl* --html outage.html", "  rideout report web1.jsonl web2.jsonl --json"})
public final class ReportCommand implements Runnable {
    private static final String JOURNAL_OPENING = "{\"v\":";

    private final Terminal terminal;

    @Parameters(
            arity = "1..*",
            paramLabel = "JOURNAL",
            description = "Files that the setting 'journal' wrote: of any processes, in any order.")
    private List<Path> journals = new ArrayList<>();

    @Option(names = "--html", paramLabel = "FILE", description = "Also write a page with timelines. It works offline.")
    private @Nullable Path html;

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    public ReportCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        try {
            if (html != null) {
                checkTarget(html);
            }
            OutageReport report = OutageReport.read(journals);
            if (html != null) {
                write(report, html);
            }
            if (json) {
                terminal.print(new ObjectMapper().readTree(report.toJson()));
            } else {
                report.writeOn(new TerminalSheet(terminal.out()));
            }
        } catch (IOException e) {
            throw new UsageException("Cannot read a file", e);
        }
    }

    /** In {@code --html app.jsonl*} the shell makes the newest journal the target, and it isn't among those to read. */
    private void checkTarget(Path target) throws IOException {
        if (Files.isDirectory(target)) {
            throw new UsageException("--html needs a file, and " + target + " is a folder.");
        }
        if (!Files.isRegularFile(target)) {
            return;
        }
        boolean journal;
        try (InputStream in = Files.newInputStream(target)) {
            journal = new String(in.readNBytes(16), ISO_8859_1).contains(JOURNAL_OPENING);
        }
        for (Path given : journals) {
            journal |= Files.exists(given) && Files.isSameFile(given, target);
        }
        if (journal) {
            throw new UsageException("--html would overwrite the journal " + target + ". Name another file.");
        }
    }

    private void write(OutageReport report, Path target) {
        Page page = Page.titled("Outage report");
        report.drawOn(page);
        try {
            page.write(target);
        } catch (IOException e) {
            throw new UsageException("Cannot write " + target + ". Check that its folder exists and is writable", e);
        }
        terminal.err().println("Wrote " + Terminal.visible(target.toString()));
    }
}
