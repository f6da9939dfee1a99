package dev.rideout.jdbc.dialect;

import java.sql.Connection;
import java.sql.SQLException;

/** How far a replica has followed its primary. */
public interface Replication {
    /** The primary's position in its log; empty if it keeps none. */
    String position(Connection primary) throws SQLException;

    /** Whether a replica has applied everything up to a position. */
    boolean hasReached(Connection replica, String position) throws SQLException;

    /** Makes sure that a connection can't write, where a privileged user otherwise could. */
    default void forbidWrites(Connection replica) throws SQLException {}
}
