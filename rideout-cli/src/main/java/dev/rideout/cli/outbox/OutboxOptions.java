package dev.rideout.cli.outbox;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.cdc.Cdc;
import dev.rideout.cli.command.Login;
import dev.rideout.cli.command.LoginOptions;
import dev.rideout.cli.command.SchemaOption;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.OutboxSchema;
import java.sql.Connection;
import java.sql.SQLException;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What every command on an outbox takes. */
final class OutboxOptions {
    @Mixin
    private LoginOptions login = new LoginOptions();

    @Mixin
    private SchemaOption schema = new SchemaOption();

    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    interface Work<T> {
        T run(Outbox outbox) throws SQLException;
    }

    boolean json() {
        return json;
    }

    /** Works on an outbox that is there, through the vendor's driver: Rideout's would install its commit guard. */
    <T> T use(Terminal terminal, Work<T> work) {
        Login given = login.logIn(terminal);
        try (HikariDataSource pool = given.pool()) {
            String name;
            try (Connection connection = pool.getConnection()) {
                name = schema.on(given.vendor(), connection);
                if (!OutboxSchema.exists(connection, name)) {
                    throw new UsageException("This user sees no outbox in the schema " + name
                            + ". Check --url and --schema, or run: rideout schema --apply --grant USER");
                }
            }
            return work.run(Outbox.builder(pool).schema(name).open());
        } catch (SQLException e) {
            throw new UsageException("Cannot use the outbox", e);
        }
    }

    /** It needs no outbox, since a slot outlives the tables. */
    boolean dropSlot(Terminal terminal) {
        Login given = login.logIn(terminal);
        String name = schema.given(given.vendor()).orElse(SchemaOption.DEFAULT);
        try {
            return Cdc.of(given.url(), given.user(), given.password()).dropSlot(name);
        } catch (SQLException e) {
            throw new UsageException("Cannot drop the slot", e);
        }
    }

    /** Prints how many things a change touched. */
    void report(Terminal terminal, String field, long count, String sentence) {
        if (json) {
            terminal.print(JsonNodeFactory.instance.objectNode().put(field, count));
        } else {
            terminal.out().println(Terminal.visible(sentence));
        }
    }

    boolean namesDatabase() {
        return login.url().isPresent();
    }
}
