package dev.rideout.jdbc.dialect;

import dev.rideout.jdbc.sql.SqlProfile;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Follows one logical connection, on a server that remembers the last statement's warnings and row count. Rideout's own
 * statements overwrite those, and a loss erases them. The defaults suit a server that remembers nothing.
 */
public interface Diagnostics {
    /** Called before the guard commits, with the statement that it commits if that ran in autocommit. */
    default void keepAfter(Connection connection, @Nullable Statement statement, boolean parts) throws SQLException {}

    /** Called after an error, before anything else is sent. It also tells the driver whether a transaction is open. */
    default void keepAfterFailure(Connection connection) throws SQLException {}

    /** Called before Rideout runs a query between two of the application's statements. */
    default void keepBeforeQuery(Connection connection) throws SQLException {}

    /** SQL that gives a statement the kept answers; null if it can run as it is. */
    default @Nullable String substitute(Connection connection, SqlProfile profile) throws SQLException {
        return null;
    }

    /** What a statement asks for that went with an earlier physical connection; null if nothing. */
    default @Nullable String lost(Connection connection, SqlProfile profile, boolean substituted) throws SQLException {
        return null;
    }

    /** Called as one of the application's statements goes to the server. */
    default void sending(Connection connection, SqlProfile profile) {}

    /** Whether {@link #warnings} must be asked in place of the driver. */
    default boolean answersWarnings() {
        return false;
    }

    default @Nullable SQLWarning warnings() {
        return null;
    }

    default void clearWarnings() {}

    /** Like {@link #keepBeforeQuery}, on a connection that may be too new to have anything worth keeping. */
    default void keepBeforeLookUp(Connection connection) throws SQLException {}

    /** Whether a query of Rideout's just before this statement could erase an answer that can't be kept. */
    default boolean forbidsLookUp(Connection connection, SqlProfile next) {
        return false;
    }

    /** Whether the last key may have been drawn on an earlier physical connection. It costs no round trip. */
    default boolean mayLackKey(Connection connection) {
        return false;
    }

    /** Asks the server whether that is so. */
    default boolean lacksKey(Connection connection) throws SQLException {
        return false;
    }

    /** The answer to {@code getWarnings} if the connection was lost while the driver fetched them. */
    default @Nullable SQLWarning warningsLost() {
        return null;
    }
}
