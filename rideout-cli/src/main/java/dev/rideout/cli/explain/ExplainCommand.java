package dev.rideout.cli.explain;

import dev.rideout.cli.command.SettingOptions;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code rideout explain --set preset=classic --json}. */
@Command(
        name = "explain",
        description = "Shows what a policy will do: its waits, its worst case, and settings that defeat each other.",
        footerHeading = "%nExamples:%n",
        footer = {
            "  rideout explain --set preset=classic",
            "  rideout explain --for other --set max-attempts=5 --json",
            "  rideout explain --runbook --file application.yml > RUNBOOK.md"
        })
public final class ExplainCommand implements Runnable {
    private final Terminal terminal;

    @Option(names = "--url", paramLabel = "URL", description = "Read the settings in a JDBC URL. Nothing connects.")
    private @Nullable String url;

    @Option(
            names = "--file",
            paramLabel = "FILE",
            description = "Read a YAML or .properties file, such as Spring's application.yml.")
    private @Nullable Path file;

    @Option(
            names = "--name",
            paramLabel = "NAME",
            description = "Which of the file's rideout.datasources or rideout.dependencies.")
    private @Nullable String name;

    @Mixin
    private SettingOptions options = new SettingOptions();

    @Option(
            names = "--for",
            paramLabel = "KIND",
            description = "database (the default), http, or other: any other dependency.")
    private String kind = "database";

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    @Option(names = "--mermaid", description = "Print a Mermaid flowchart.")
    private boolean mermaid;

    @Option(names = "--runbook", description = "Print a runbook in Markdown, for whoever is on call.")
    private boolean runbook;

    public ExplainCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        List<String> formats = Stream.of(json ? "--json" : "", mermaid ? "--mermaid" : "", runbook ? "--runbook" : "")
                .filter(format -> !format.isEmpty())
                .toList();
        if (formats.size() > 1) {
            throw new UsageException("Choose one of " + String.join(" and ", formats) + ".");
        }
        var explanation = Explanation.of(source());
        if (json) {
            terminal.print(JsonExplanation.of(explanation));
        } else if (mermaid) {
            Diagram.of(explanation).forEach(terminal.out()::println);
            TextExplanation.remarks(explanation).forEach(terminal.err()::println);
        } else if (runbook) {
            Runbook.print(explanation, terminal.out());
        } else {
            TextExplanation.print(explanation, terminal.out());
        }
    }

    private Source source() {
        var source = new Source(Subject.named(kind));
        if (url != null && source.subject() != Subject.DATABASE) {
            throw new UsageException(
                    "--url takes a database's JDBC URL. With --for " + kind + ", use --file or --set.");
        }
        if (name != null && (file == null || source.subject() == Subject.HTTP)) {
            throw new UsageException("--name chooses a data source or, with --for other, a dependency in a --file.");
        }
        if (file != null) {
            if (file.toString().toLowerCase(Locale.ROOT).startsWith("jdbc:")) {
                throw new UsageException("--file takes a file. Give a JDBC URL with --url.");
            }
            new PolicyFile(file, terminal.environment(), source).read(url != null, name);
        }
        if (url != null) {
            source.putUrl(url, "--url");
        }
        options.settings().forEach((key, value) -> source.put(key, value, Source.FLAG));
        return source;
    }
}
