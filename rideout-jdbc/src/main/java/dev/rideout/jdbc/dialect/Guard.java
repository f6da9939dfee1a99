package dev.rideout.jdbc.dialect;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The commit guard's tables in one database. A commit writes a marker under its ticket's key. A fence writes the same
 * key, so exactly one of them wins, and the row says which.
 *
 * <p>Methods other than {@link #mark} and {@link #marker} take a connection in autocommit and leave it so.
 */
public interface Guard {
    /** The version of the stored format. */
    int FORMAT = 1;

    /** The schema that the guard lives in unless told otherwise. */
    String DEFAULT_SCHEMA = "rideout";

    /** A marker is refused this long after its ticket was issued, so that an old fence can be deleted. */
    Duration COMMIT_WINDOW = Duration.ofMinutes(10);

    /** How long an unsettled commit can be asked about. */
    Duration RETENTION = Duration.ofHours(24);

    /**
     * An installed guard.
     *
     * @param id twelve random hex digits, drawn at installation
     * @param sweptMillis when the janitor last ran, by the server's clock
     */
    record Installation(String id, long sweptMillis) {
        /** Refuses a format that this release can't read. */
        public static Installation of(int format, String id, long sweptMillis) throws SQLException {
            if (format != FORMAT) {
                throw new SQLFeatureNotSupportedException(
                        "The commit guard in this database has format " + format
                                + ", and this release of Rideout reads " + "format " + FORMAT + ". Upgrade Rideout.",
                        "0A000");
            }
            return new Installation(id, sweptMillis);
        }
    }

    /** What became of a commit. */
    enum Verdict {
        COMMITTED,
        /** It didn't commit, and now it never can. */
        FENCED,
        /** Its marker, if there was one, may have been swept. */
        FORGOTTEN
    }

    /** The statements that install it. */
    List<String> schema();

    /** The same as a script for an administrator. */
    default String script() {
        return String.join(";\n\n", schema()) + ";\n";
    }

    @Nullable
    Installation find(Connection connection) throws SQLException;

    /** Whether this installation is there to be asked. */
    default boolean has(Connection connection, String installation) throws SQLException {
        Installation found = find(connection);
        return found != null && found.id().equals(installation);
    }

    /** Installs it, safely while others do the same. It does nothing where it must wait for the application's tables. */
    void install(Connection connection) throws SQLException;

    /**
     * Where a connection commits.
     *
     * @param installation the id of the guard that it found
     * @param mustBeWritable whether a read-only server is to refuse it, also if the user's privileges would let it through
     */
    record Site(String installation, boolean pooled, boolean mustBeWritable) {}

    /** What commits on this connection. */
    Marker marker(Connection connection, Site site) throws SQLException;

    /** What the server said to a commit. */
    enum Receipt {
        /** Committed with its marker. */
        MARKED,
        /** Committed; it had written nothing, so it needed no marker. */
        UNMARKED,
        /** The commit, or its wait for a synchronous standby, was cut short. Only a fence can tell. */
        UNCONFIRMED
    }

    /** Writes the marker early, for a transaction that is about to become read-only. */
    default void mark(Connection connection, Ticket ticket, boolean wrote) throws SQLException {}

    /** A value that stays the same for as long as the server's sequences can't have gone back; empty if there is none. */
    default String counterEpoch(Connection connection, Backend backend) throws SQLException {
        return "";
    }

    /** Whether the server can tell that a transaction wrote, when its SQL didn't show it. */
    default boolean detectsWrites() {
        return false;
    }

    /** Whether {@link Marker#commit} failed through the guard's own fault: it is missing, or the ticket was stale. */
    boolean isOwnFailure(SQLException failure);

    /** Whether {@link Marker#commit} failed only to write its marker, and has left the transaction open. */
    default boolean canCommitUnmarked(SQLException failure) {
        return false;
    }

    /** Settles a commit for good. It waits for a marker that is in flight. */
    Verdict fence(Connection connection, Ticket ticket) throws SQLException;

    /** Whether a commit that was acknowledged is still there, or too old to tell. */
    boolean remembers(Connection connection, Ticket ticket) throws SQLException;

    /** Deletes markers that a later one from the same connection has superseded, and rows past retention. */
    void sweep(Connection connection) throws SQLException;
}
