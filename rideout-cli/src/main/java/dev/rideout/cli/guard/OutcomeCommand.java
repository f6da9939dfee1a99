package dev.rideout.cli.guard;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.rideout.cli.command.LoginOptions;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.jdbc.CommitGuard;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code rideout outcome ID --url URL}. */
@Command(
        name = "outcome",
        description = {
            "Settles a commit that ended in SQLState 08007.",
            "A commit that has not landed is fenced off, so that it never can. Exits with 1 if the answer is unknown."
        })
public final class OutcomeCommand implements Callable<Integer> {
    private final Terminal terminal;

    @Parameters(paramLabel = "ID", description = "The id in the error's message.")
    private String id = "";

    @Mixin
    private LoginOptions options = new LoginOptions();

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    public OutcomeCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        CommitGuard.Outcome outcome;
        try (Connection connection = options.logIn(terminal).connect()) {
            outcome = CommitGuard.outcome(connection, id);
        } catch (SQLException e) {
            throw new UsageException("Cannot ask the commit guard", e);
        }
        if (json) {
            terminal.print(JsonNodeFactory.instance
                    .objectNode()
                    .put("id", id)
                    .put("outcome", outcome.name().toLowerCase(Locale.ROOT)));
        } else {
            terminal.out()
                    .println(
                            switch (outcome) {
                                case COMMITTED -> "committed: the work was applied. Do not run it again.";
                                case NOT_COMMITTED ->
                                    "not committed: the work was not applied, and now never will be. It is safe to run again.";
                                case UNKNOWN ->
                                    "unknown: the id is too old, or from another database. Check the data before running it again.";
                            });
        }
        return outcome == CommitGuard.Outcome.UNKNOWN ? 1 : 0;
    }
}
