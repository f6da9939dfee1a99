package dev.rideout.outbox.store;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Where a {@link Store} gets the connection for each piece of work. */
interface Connections {
    /** Work that leaves the connection open, and as it found it. */
    interface Use<T extends @Nullable Object> {
        T on(Connection connection) throws SQLException;
    }

    <T extends @Nullable Object> T use(Use<T> work) throws SQLException;

    /** See {@link Store#dedicated}. */
    Connections dedicated();

    /** See {@link Store#release}. */
    void release();
}
