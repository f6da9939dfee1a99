package dev.rideout.cli.explain;

import dev.rideout.cli.command.SettingOptions;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code rideout explain --set preset=classic --json}. */
@Command(
        name = "explain",
        description = "Shows what a policy will do: its settings, retries and reconnects.",
        footerHeading = "%nExamples:%n",
        footer = {"  rideout explain --set preset=classic", "  rideout explain --for other --set max-attempts=5 --json"
        })
public final class ExplainCommand implements Runnable {
    private final Terminal terminal;

    @Mixin
    private SettingOptions options = new SettingOptions();

    @Option(
            names = "--for",
            paramLabel = "KIND",
            description = "database (the default), or other: any other dependency, whose circuit opens sooner.")
    private String kind = "database";

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    @Option(names = "--mermaid", description = "Print a Mermaid flowchart, for a runbook.")
    private boolean mermaid;

    public ExplainCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (json && mermaid) {
            throw new UsageException("Choose one of --json and --mermaid.");
        }
        if (!kind.equals("database") && !kind.equals("other")) {
            throw new UsageException("--for takes database or other, not '" + kind + "'.");
        }
        var explanation = Explanation.of(options.settings(), kind.equals("database"));
        if (json) {
            terminal.print(JsonExplanation.of(explanation));
        } else if (mermaid) {
            Diagram.of(explanation).forEach(terminal.out()::println);
        } else {
            TextExplanation.print(explanation, terminal.out());
        }
    }
}
