package dev.rideout.cli.guard;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.rideout.cli.command.Login;
import dev.rideout.cli.command.LoginOptions;
import dev.rideout.cli.command.SchemaOption;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.command.Vendor;
import dev.rideout.cli.guard.Installer.Result;
import dev.rideout.jdbc.CommitGuard;
import dev.rideout.jdbc.RideoutDriver;
import dev.rideout.outbox.OutboxSchema;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code rideout schema --db postgresql}. */
@Command(
        name = "schema",
        description = "Prints or installs the tables of the commit guard, the outbox, jobs and the inbox.",
        footerHeading = "%nExamples:%n",
        footer = {
            "  rideout schema --db postgresql > rideout.sql",
            "  rideout schema --apply --grant app --url jdbc:postgresql://db/shop --user dba"
        })
public final class SchemaCommand implements Callable<Integer> {
    private static final Pattern DATABASE_IN_URL = Pattern.compile("^[^/?]*//[^/?]*/([\\w-]+)(?:\\?|$)");

    private final Terminal terminal;

    @Option(
            names = "--db",
            paramLabel = "NAME",
            description = "Whose SQL to print: postgresql (the default), mariadb, mysql or h2.")
    private @Nullable String database;

    @Mixin
    private LoginOptions options = new LoginOptions();

    @Mixin
    private SchemaOption schema = new SchemaOption();

    @Option(names = "--apply", description = "Install the tables at --url, or bring them up to date.")
    private boolean apply;

    @Option(names = "--grant", paramLabel = "USER", description = "With --apply, let this user use the tables.")
    private @Nullable String grantee;

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    public SchemaCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() throws SQLException {
        if (database != null && options.url().isPresent()) {
            throw new UsageException("Choose one of --db and --url.");
        }
        if (grantee != null && !apply) {
            throw new UsageException("--grant needs --apply.");
        }
        if (apply) {
            install();
            return 0;
        }
        Vendor vendor = options.url()
                .map(Vendor::ofUrl)
                .orElseGet(() -> database == null ? Vendor.POSTGRESQL : Vendor.named(database));
        String script = CommitGuard.schema(Vendor.forCarriedDriver(options.url().orElse(vendor.toString())))
                        .stripTrailing()
                + "\n\n" + OutboxSchema.script(vendor.toString(), schemaToPrint(vendor));
        if (json) {
            terminal.print(JsonNodeFactory.instance
                    .objectNode()
                    .put("database", vendor.toString())
                    .put("sql", script));
        } else {
            terminal.out().println(script.stripTrailing());
        }
        return 0;
    }

    /** Printing connects to nothing, so it can't know of tables that are there. */
    private String schemaToPrint(Vendor vendor) {
        return schema.given(vendor)
                .or(() -> options.url()
                        .filter(url -> vendor.isMysqlFamily())
                        .map(DATABASE_IN_URL::matcher)
                        .filter(Matcher::find)
                        .map(url -> url.group(1)))
                .orElse(SchemaOption.DEFAULT);
    }

    private void install() {
        Login login = options.logIn(terminal);
        Map<String, String> settings = RideoutDriver.settings(options.url().orElseThrow());
        RideoutDriver.policy(settings);
        String guardSchema = settings.getOrDefault("guard-schema", SchemaOption.DEFAULT);
        try (Connection connection = login.connect()) {
            String outboxSchema = outboxSchema(login, connection);
            var installer = new Installer(connection, login.vendor(), guardSchema, outboxSchema);
            Result guard = installer.guard();
            Result outbox = installer.outbox();
            if (outbox == Result.DENIED) {
                // Someone who names no schema and no user may want nothing but the guard.
                if (schema.isGiven() || grantee != null) {
                    throw new UsageException("The commit guard is in place, but not the outbox: " + installer.advice());
                }
                terminal.err().println("If you need the outbox: " + installer.advice());
            }
            if (grantee != null) {
                installer.grant(grantee);
            }
            report(guard, outbox, outboxSchema);
        } catch (SQLException e) {
            throw new UsageException("Cannot connect", e);
        }
    }

    private String outboxSchema(Login login, Connection connection) {
        try {
            return schema.on(login.vendor(), connection);
        } catch (SQLException e) {
            throw new UsageException("Nothing was installed", e);
        }
    }

    private void report(Result guard, Result outbox, String outboxSchema) {
        if (json) {
            terminal.print(JsonNodeFactory.instance
                    .objectNode()
                    .put("installed", guard == Result.INSTALLED || outbox == Result.INSTALLED)
                    .put("guard", guard.toString())
                    .put("outbox", outbox.toString())
                    .put("granted", grantee));
            return;
        }
        PrintWriter out = terminal.out();
        out.println(guard == Result.INSTALLED ? "Installed the commit guard." : "The commit guard was already there.");
        out.println(
                switch (outbox) {
                    case INSTALLED -> "Installed or migrated the outbox in " + outboxSchema + ".";
                    case CURRENT -> "The outbox in " + outboxSchema + " was up to date.";
                    case DENIED -> "The outbox was left out.";
                });
        if (grantee != null) {
            out.println(Terminal.visible(grantee) + " may use both.");
        }
    }
}
