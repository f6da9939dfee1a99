package dev.rideout.jdbc.endpoint;

import dev.rideout.jdbc.dialect.Dialect;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** What a new connection says about itself, kept so that a lazy one can tell a pool the same without a server. */
public record Defaults(
        boolean autoCommit,
        boolean readOnly,
        int isolation,
        int networkTimeout,
        int holdability,
        @Nullable String catalog) {
    static Defaults of(Connection connection, Dialect dialect) throws SQLException {
        return new Defaults(
                connection.getAutoCommit(),
                connection.isReadOnly(),
                connection.getTransactionIsolation(),
                connection.getNetworkTimeout(),
                connection.getHoldability(),
                dialect.servers().catalog(connection));
    }
}
