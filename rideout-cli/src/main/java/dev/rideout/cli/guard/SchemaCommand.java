package dev.rideout.cli.guard;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.rideout.cli.command.Login;
import dev.rideout.cli.command.LoginOptions;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.command.Vendor;
import dev.rideout.jdbc.CommitGuard;
import dev.rideout.jdbc.RideoutDriver;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code rideout schema --db postgresql}. */
@Command(
        name = "schema",
        description = "Prints or installs the commit guard's tables, for an application that may not create them.",
        footerHeading = "%nExamples:%n",
        footer = {
            "  rideout schema --db postgresql > guard.sql",
            "  rideout schema --apply --url jdbc:postgresql://localhost/shop --user admin"
        })
public final class SchemaCommand implements Runnable {
    private final Terminal terminal;

    @Option(
            names = "--db",
            paramLabel = "NAME",
            description = "Whose SQL to print: postgresql (the default), mariadb, mysql or h2.")
    private @Nullable String database;

    @Mixin
    private LoginOptions options = new LoginOptions();

    @Option(names = "--apply", description = "Install the tables at --url, unless they are there.")
    private boolean apply;

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    public SchemaCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (database != null && options.url().isPresent()) {
            throw new UsageException("Choose one of --db and --url.");
        }
        if (apply) {
            install(options.logIn(terminal));
            return;
        }
        Vendor vendor = options.url()
                .map(Vendor::ofUrl)
                .orElseGet(() -> database == null ? Vendor.POSTGRESQL : Vendor.named(database));
        String script = CommitGuard.schema(Vendor.forCarriedDriver(options.url().orElse(vendor.toString())));
        if (json) {
            terminal.print(JsonNodeFactory.instance
                    .objectNode()
                    .put("database", vendor.toString())
                    .put("sql", script));
        } else {
            terminal.out().println(script.stripTrailing());
        }
    }

    private void install(Login login) {
        Map<String, String> settings = RideoutDriver.settings(options.url().orElseThrow());
        RideoutDriver.policy(settings);
        String schema = settings.get("guard-schema");
        boolean installed;
        try (Connection connection = login.connect()) {
            installed = schema == null ? CommitGuard.install(connection) : CommitGuard.install(connection, schema);
        } catch (SQLException e) {
            throw new UsageException("Cannot install the commit guard", e);
        }
        if (json) {
            terminal.print(JsonNodeFactory.instance.objectNode().put("installed", installed));
        } else {
            terminal.out().println(installed ? "Installed the commit guard." : "The commit guard was already there.");
        }
    }
}
