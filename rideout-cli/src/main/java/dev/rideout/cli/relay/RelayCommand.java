package dev.rideout.cli.relay;

import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.monitor.Monitor;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code rideout relay relay.yaml}. */
@Command(
        name = "relay",
        description = {
            "Delivers an outbox's messages to Kafka, RabbitMQ and webhooks.",
            "Runs until SIGTERM or Ctrl-C, and logs to standard error."
        },
        footerHeading = "%nA small file:%n",
        footer = {
            "  database:",
            "    url: jdbc:postgresql://localhost/shop",
            "    user: app",
            "    password: $${DB_PASSWORD}",
            "  destinations:",
            "    events: {kafka: {bootstrap.servers: \"localhost:9092\"}}"
        })
public final class RelayCommand implements Callable<Integer> {
    private final Terminal terminal;

    @Parameters(paramLabel = "FILE", description = "YAML that names the database and the destinations.")
    private Path path = Path.of("");

    @Option(names = "--once", description = "Deliver what is waiting, and stop. Exits with 1 if some is left.")
    private boolean once;

    @Option(names = "--check", description = "Check the file, and connect to nothing.")
    private boolean check;

    public RelayCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    /** Turns on Rideout's own log and the monitor's limits, unless the user has set them. Call it first of all. */
    public static void prepareProcess() {
        Monitor.limitServers();
        System.getProperties().putIfAbsent("org.slf4j.simpleLogger.log.dev.rideout", "info");
    }

    @Override
    public Integer call() {
        if (once && check) {
            throw new UsageException("Choose one of --once and --check.");
        }
        RelayFile file = RelayFile.read(path, terminal.environment());
        if (check) {
            terminal.out().println(Terminal.oneLine(path + " is fine: " + file.summary() + "."));
            return 0;
        }
        var log = new Log(terminal.err());
        return Supervisor.run(supervisor ->
                once ? new SingleRun(file, supervisor, log).run() : new Daemon(file, supervisor, log).run());
    }
}
