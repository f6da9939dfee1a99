package dev.rideout.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Work for {@link Database#transaction}. It may run more than once, so it should have no effect outside the database, and
 * should leave committing to Rideout.
 *
 * <pre>{@code
 * int changed = db.transaction(connection -> connection.createStatement().executeUpdate(sql));
 * }</pre>
 */
@FunctionalInterface
public interface TransactionBlock<T extends @Nullable Object> {
    /** Does the work. Throwing anything rolls it back. */
    T run(Connection connection) throws SQLException;
}
