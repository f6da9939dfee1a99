package dev.rideout.cli;

import dev.rideout.cli.command.Secrets;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.drill.DrillCommand;
import dev.rideout.cli.explain.ExplainCommand;
import dev.rideout.cli.guard.OutcomeCommand;
import dev.rideout.cli.guard.SchemaCommand;
import dev.rideout.cli.monitor.CircuitCommand;
import dev.rideout.cli.outbox.DeadCommand;
import dev.rideout.cli.outbox.OutboxCommand;
import dev.rideout.cli.relay.RelayCommand;
import dev.rideout.cli.report.ReportCommand;
import dev.rideout.cli.simulate.SimulateCommand;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Properties;
import java.util.logging.LogManager;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code rideout} command, as in {@code rideout drill --db postgresql}. */
@Command(
        name = "rideout",
        description = "Lets a service ride out an outage of its database, its HTTP upstreams or its broker.",
        synopsisSubcommandLabel = "COMMAND",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        sortOptions = false,
        versionProvider = Main.Version.class,
        exitCodeListHeading = "%nExit codes:%n",
        exitCodeList = {"0:fine", "1:the check failed", "2:bad usage or input, said in one line"})
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        // pgjdbc logs a URL that it cannot parse, password and all.
        LogManager.getLogManager().reset();
        if (args.length > 0 && args[0].equals("relay")) {
            RelayCommand.prepareProcess();
        }
        System.exit(run(Terminal.system(), args));
    }

    /** Runs one command line and returns its exit code. */
    public static int run(Terminal terminal, String... args) {
        var secrets = Secrets.in(List.of(args));
        CommandLine line = new CommandLine(new Main())
                .addSubcommand(new DrillCommand(terminal))
                .addSubcommand(new ExplainCommand(terminal))
                .addSubcommand(new ReportCommand(terminal))
                .addSubcommand(new SimulateCommand(terminal))
                .addSubcommand(new SchemaCommand(terminal))
                .addSubcommand(new OutcomeCommand(terminal))
                .addSubcommand(new RelayCommand(terminal))
                .addSubcommand(new OutboxCommand(terminal))
                .addSubcommand(new DeadCommand(terminal))
                .addSubcommand(new CircuitCommand(terminal))
                .addSubcommand(new CompletionCommand())
                .setExpandAtFiles(false)
                .setOut(terminal.out())
                .setErr(terminal.err())
                .setParameterExceptionHandler((e, unused) -> refuse(terminal, secrets.hide(misuse(e))))
                .setExecutionExceptionHandler((e, command, parsed) -> refuse(terminal, secrets.hide(failure(e))));
        return line.execute(args);
    }

    private static String misuse(ParameterException e) {
        String help = " See '" + e.getCommandLine().getCommandSpec().qualifiedName() + " --help'.";
        if (!(e instanceof UnmatchedArgumentException unmatched)) {
            return String.valueOf(e.getMessage()).replaceFirst("\\.?$", ".") + help;
        }
        // Only the first is named, without its value: what follows may be a password.
        String argument = unmatched.getUnmatched().get(0);
        if (argument.startsWith("--pass") || argument.matches("(?s)-p.*")) {
            return "A password is never an option: set RIDEOUT_PASSWORD, or type it at the prompt.";
        }
        if (unmatched.isUnknownOption()) {
            return "Unknown option '" + argument.replaceFirst("(?s)=.*", "") + "'." + help;
        }
        boolean wantsCommand = !e.getCommandLine().getSubcommands().isEmpty();
        return (wantsCommand ? "Unknown command '" : "Unexpected argument '") + argument + "'." + help;
    }

    /** The library refuses bad settings and ids with an IllegalArgumentException that is written for users. */
    private static String failure(Exception e) {
        return e instanceof UsageException || e instanceof IllegalArgumentException
                ? String.valueOf(e.getMessage())
                : e.toString();
    }

    private static int refuse(Terminal terminal, String message) {
        terminal.err().println("rideout: " + Terminal.oneLine(message));
        return ExitCode.USAGE;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() throws IOException {
            var build = new Properties();
            try (InputStream in = Main.class.getResourceAsStream("version.properties")) {
                build.load(in);
            }
            return new String[] {"rideout " + build.getProperty("version")};
        }
    }
}
