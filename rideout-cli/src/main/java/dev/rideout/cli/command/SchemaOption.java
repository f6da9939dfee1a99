package dev.rideout.cli.command;

import dev.rideout.outbox.OutboxSchema;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --schema}, which says where the outbox's tables are. */
public final class SchemaOption {
    public static final String DEFAULT = "rideout";

    @Option(
            names = "--schema",
            paramLabel = "NAME",
            description = "The outbox's schema. Default: " + DEFAULT + "; on MariaDB and MySQL the URL's database, or "
                    + DEFAULT + " if the outbox is there.")
    private @Nullable String name;

    /** The name that was given, checked. */
    public Optional<String> given(Vendor vendor) {
        return Optional.ofNullable(name).map(given -> checked(vendor, given));
    }

    /** The name that was given, or else where the application of the connection's database has its outbox. */
    public String on(Vendor vendor, Connection connection) throws SQLException {
        return name == null ? OutboxSchema.locate(connection) : checked(vendor, name);
    }

    public boolean isGiven() {
        return name != null;
    }

    /** Returns a name that the outbox takes, without a connection, or throws {@link IllegalArgumentException}. */
    public static String checked(Vendor vendor, String name) {
        try {
            OutboxSchema.script(vendor.toString(), name);
            return name;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
