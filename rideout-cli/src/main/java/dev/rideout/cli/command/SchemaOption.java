package dev.rideout.cli.command;

import dev.rideout.outbox.OutboxSchema;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --schema}, which says where the outbox's tables are. */
public final class SchemaOption {
    public static final String DEFAULT = "rideout";

    @Option(
            names = "--schema",
            paramLabel = "NAME",
            description = "The outbox's schema, on MariaDB and MySQL a database. Default: " + DEFAULT + ".")
    private @Nullable String name;

    public String name() {
        return name == null ? DEFAULT : checked(name);
    }

    public boolean isGiven() {
        return name != null;
    }

    /** Returns a name that the outbox takes, without a connection, or throws {@link IllegalArgumentException}. */
    public static String checked(String name) {
        try {
            OutboxSchema.script("h2", name);
            return name;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
