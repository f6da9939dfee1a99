package dev.rideout.cdc;

import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** All that differs between the databases' logs, for one outbox. */
interface ChangeLog {
    /** What Debezium needs for one stream, and a link to the same server, which the caller closes. */
    record Tap(Map<String, String> settings, Link link) {}

    String schema();

    /** Throws {@link Unfit} if the server or the user is not set up. */
    void check() throws SQLException;

    /** Checks again, and prepares a stream that begins now. Empty if another relay has the only one. */
    Optional<Tap> tap() throws SQLException;

    /**
     * Called at each interval once the stream runs. Returns false if the tap's server is gone, and throws {@link Unfit}
     * if that is no longer set up.
     */
    boolean attend(Tap tap) throws SQLException;

    /**
     * Names the transactions that may be in the log by now, and yet be hidden from queries after a later commit has
     * returned. A name is gone for good once its transaction is visible.
     */
    Set<String> stragglers() throws SQLException;

    /** Frees what the server keeps for a stream, and returns false if that is still in use. */
    boolean release() throws SQLException;

    /** Removes all that CDC has left on the server, and returns whether there was anything. */
    boolean remove() throws SQLException;
}
