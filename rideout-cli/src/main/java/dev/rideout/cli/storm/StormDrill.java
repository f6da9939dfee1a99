package dev.rideout.cli.storm;

import dev.rideout.Policy;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** {@code rideout drill --scenario storm}. */
public final class StormDrill {
    private static final int INTERRUPTED = 130;

    private StormDrill() {}

    /** Runs the storm, and returns the exit code. */
    public static int run(boolean cold, Terminal terminal, Policy policy, boolean json, Optional<Path> html) {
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
