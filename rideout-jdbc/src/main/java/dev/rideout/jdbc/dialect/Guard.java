package dev.rideout.jdbc.dialect;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.time.Duration;
import java.util.OptionalLong;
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
     * @param id twelve random hex digits, drawn at installation; empty if its tables have been emptied
     * @param sweptMillis when the janitor last ran, by the server's clock
     */
    record Installation(String id, long sweptMillis) {
        /** What is left after TRUNCATE. It must be {@linkplain Guard#renew renewed} before it can settle anything. */
        public static final Installation EMPTIED = new Installation("", 0);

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
        FORGOTTEN;

        /**
         * Reads the row that a fence has met or written.
         *
         * @param completeSince null if the ticket's installation is no longer there
         */
        public static Verdict of(boolean committed, Ticket ticket, @Nullable Long completeSince) {
            if (committed) {
                return COMMITTED;
            }
            return completeSince == null || ticket.issuedMillis() < completeSince ? FORGOTTEN : FENCED;
        }
    }

    /**
     * The SQL that installs it, for an administrator.
     *
     * @param database the one that the application's URL names; empty if that is unknown
     */
    String script(String database);

    /**
     * Looks for it, and changes nothing.
     *
     * @throws Obstacle if it is there, and this login can't or mustn't use it
     */
    @Nullable
    Installation find(Connection connection) throws SQLException;

    /** Whether this installation is there to be asked. */
    default boolean has(Connection connection, String installation) throws SQLException {
        Installation found = find(connection);
        return found != null && found.id().equals(installation);
    }

    /** Throws an {@link Obstacle} if {@link #installAsGuest} would. It changes nothing. */
    void checkInstallable(Connection connection) throws SQLException;

    /**
     * Installs it unasked, safely while others do the same.
     *
     * @throws Obstacle if that could harm anything
     */
    void installAsGuest(Connection connection) throws SQLException;

    /** Installs it at an administrator's wish, or mends it. Returns false if its tables were there already. */
    boolean install(Connection connection) throws SQLException;

    /** Adds what an installed guard lacks besides its tables, if this login owns it. */
    default void upgrade(Connection connection) throws SQLException {}

    /** Gives an emptied guard this id, unless it has one by now. It then vouches for no earlier commit. */
    void renew(Connection connection, String id) throws SQLException;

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

    /** Settles a commit for good. It waits for a marker that is in flight. Only the ticket's installation can fence it. */
    Verdict fence(Connection connection, Ticket ticket) throws SQLException;

    /** Whether a commit that was acknowledged is still there, or too old to tell. */
    boolean remembers(Connection connection, Ticket ticket) throws SQLException;

    /**
     * Looks at some rows in the order of their keys. It deletes the markers that a later one from the same connection has
     * superseded, and the rows past retention.
     *
     * @param from where to start: the first 32 bits of a connection's id, which are too few to misuse. A sweep starts at 0
     * @return where the next batch starts; empty if the sweep is over
     */
    OptionalLong sweep(Connection connection, long from, int rows) throws SQLException;
}
