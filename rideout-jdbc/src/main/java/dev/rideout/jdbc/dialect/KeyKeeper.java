package dev.rideout.jdbc.dialect;

import dev.rideout.jdbc.sql.Tokens;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes a replayed statement yield the keys that the application already holds. It is asked only while the server's
 * counters are known not to have gone back, so those keys were issued to nobody else. The replay is compared as always.
 */
public interface KeyKeeper {
    /**
     * Plans the replay of one statement, and readies the connection for it.
     *
     * @param entries how many times a batch runs it, or 0 if it isn't in a batch
     * @return null if its keys can't be kept safely
     */
    @Nullable
    Plan keep(Connection connection, Tokens statement, SeenKeys seen, int entries) throws SQLException;

    /** Whether a statement failed because it asked for the last key drawn, and there was none. */
    default boolean missesLastKey(SQLException failure) {
        return false;
    }

    /** After a plan has run: whether nothing of it is left on the connection to affect a later statement. */
    default boolean usedUp(Connection connection) throws SQLException {
        return true;
    }

    /**
     * What to run instead.
     *
     * @param batchKeys for a batch, the value of one more parameter, {@code parameter}, in each entry
     * @param recallable whether asking the server for the last key drawn will give the kept one
     */
    record Plan(String sql, int parameter, List<Long> batchKeys, boolean recallable) {
        public static Plan of(String sql, boolean recallable) {
            return new Plan(sql, 0, List.of(), recallable);
        }
    }
}
