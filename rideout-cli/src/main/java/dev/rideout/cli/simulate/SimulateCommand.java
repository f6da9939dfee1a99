package dev.rideout.cli.simulate;

import dev.rideout.Policy;
import dev.rideout.cli.command.SettingOptions;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.simulator.Candidate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code rideout simulate --clients 500 --outage 45s --set deadline=1m}. */
@Command(
        name = "simulate",
        description = "Compares policies in a simulated outage, on the real core and a virtual clock.",
        abbreviateSynopsis = true,
        footerHeading = "%nExamples:%n",
        footer = {
            "  rideout simulate --outage 45s --set deadline=1m --set open-after=1m",
            "  rideout simulate --for http --timeout 1s --html storm.html",
            "  rideout simulate --scenario contention",
            "  rideout simulate scenario.yaml --json"
        })
public final class SimulateCommand implements Runnable {
    private final Terminal terminal;

    @Parameters(
            arity = "0..1",
            paramLabel = "FILE",
            description = "A YAML file with these flags as its keys, and policies of your own. Flags override it.")
    private @Nullable Path file;

    @Option(
            names = "--scenario",
            paramLabel = "NAME",
            description = "outage (the default), or contention: clients that all update one row.")
    private @Nullable String scenario;

    @Mixin
    private ScenarioOptions options = new ScenarioOptions();

    @Option(
            names = "--compare",
            paramLabel = "NAME",
            split = ",",
            description =
                    "The built-in policies to run: no-retry, naive-retry, defaults, classic, classic-ha, economy.")
    private List<String> compare = new ArrayList<>();

    @Mixin
    private SettingOptions yours = new SettingOptions();

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    @Option(names = "--html", paramLabel = "FILE", description = "Also write a page with charts, which works offline.")
    private @Nullable Path html;

    public SimulateCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        Plan plan = file == null ? new Plan(Model.named(scenario)) : ScenarioFile.read(file, terminal, scenario);
        options.settings().forEach(plan::set);
        if (!compare.isEmpty()) {
            plan.compare(compare.stream().map(plan.model()::builtIn).toList());
        }
        Map<String, String> settings = yours.settings();
        if (!settings.isEmpty()) {
            plan.add(Candidate.of("yours", Policy.of(settings)));
        }
        if (html != null) {
            checkWritable(html);
        }
        Comparison comparison = simulate(plan);
        if (html != null) {
            try {
                comparison.page().write(html);
            } catch (IOException e) {
                throw new UsageException("Cannot write the page", e);
            }
            terminal.err().println("Wrote " + Terminal.visible(html.toString()));
        }
        if (json) {
            terminal.print(comparison.json());
        } else {
            comparison.print(terminal.out());
        }
    }

    private static Comparison simulate(Plan plan) {
        try {
            return plan.run();
        } catch (OutOfMemoryError e) {
            // All that the run held is garbage by now.
            throw new UsageException("The fleet does not fit in memory. Lower clients, rate, threads or outage, or"
                    + " give Java more, as in JAVA_OPTS=-Xmx4g.");
        }
    }

    /** Before the run, which may be long. */
    private void checkWritable(Path page) {
        Path folder = page.toAbsolutePath().getParent();
        if (Files.isDirectory(page)) {
            throw new UsageException("--html takes a file, but " + page + " is a folder.");
        } else if (folder == null || !Files.isDirectory(folder)) {
            throw new UsageException("Cannot write " + page + ": its folder does not exist.");
        }
        try {
            if (file != null && Files.exists(page) && Files.isSameFile(file, page)) {
                throw new UsageException("--html would overwrite the scenario file. Name another file.");
            }
        } catch (IOException e) {
            throw new UsageException("Cannot write the page", e);
        }
    }
}
