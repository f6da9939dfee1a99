package dev.rideout.cli.storm;

import dev.rideout.Policy;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The drill's choice of scenario, as in {@code rideout drill --scenario storm --cold}. */
public final class StormOptions {
    private static final int INTERRUPTED = 130;
    private static final Set<String> OPTIONS = Set.of("--scenario", "--cold", "--set", "--json", "--html");

    @Spec(Spec.Target.MIXEE)
    private @Nullable CommandSpec drill;

    @Option(
            names = "--scenario",
            paramLabel = "NAME",
            description = "database (the default); outbox: a relay, its broker and its database killed in turn;"
                    + " or storm: 100 HTTP clients and a service that stalls for 10 s.")
    private String scenario = "database";

    @Option(names = "--cold", description = "In a storm, the service starts cold and crashes when flooded.")
    private boolean cold;

    /** Whether the scenario is the storm. Refuses options that belong to the other one. */
    public boolean isChosen() {
        if (scenario.equals("database")) {
            if (cold) {
                throw new UsageException("--cold needs --scenario storm.");
            }
            return false;
        }
        for (OptionSpec given :
                Objects.requireNonNull(drill).commandLine().getParseResult().matchedOptions()) {
            if (!OPTIONS.contains(given.longestName())) {
                throw new UsageException(given.longestName() + " doesn't apply to --scenario storm.");
            }
        }
        return true;
    }

    /** Runs the storm, and returns the exit code. */
    public int run(Terminal terminal, Map<String, String> settings, boolean json, Optional<Path> html) {
        Policy policy = Policy.of(settings);
        if (Runtime.getRuntime().availableProcessors() <= 2) {
            // With a common pool of one, the JDK's client starts a thread for every response, which two cores can't
            // keep up. The pool reads this when it is first used, and nothing has used it yet.
            System.setProperty("java.util.concurrent.ForkJoinPool.common.parallelism", "2");
        }
        return run(cold ? Plan.COLD : Plan.STALL, terminal, policy, json, html);
    }

    static int run(Plan plan, Terminal terminal, Policy policy, boolean json, Optional<Path> html) {
        Report report;
        try {
            report = Storm.run(plan, policy, terminal.err());
        } catch (IOException e) {
            throw new UsageException("Cannot start a server on loopback", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return INTERRUPTED;
        }
        if (json) {
            terminal.print(report.json());
        } else {
            report.print(terminal.out());
        }
        html.ifPresent(file -> {
            try {
                report.page().write(file);
            } catch (IOException e) {
                throw new UsageException("Cannot write the page to " + file, e);
            }
            terminal.err().println("Wrote the page to " + file + ".");
        });
        return report.problems().isEmpty() ? 0 : 1;
    }
}
