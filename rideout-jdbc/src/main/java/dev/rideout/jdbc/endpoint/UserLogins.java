package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import java.sql.SQLException;
import java.sql.SQLInvalidAuthorizationSpecException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Decides which of one user's logins is the newest, and whether one that the server has refused may be tried again. */
final class UserLogins {
    /** A refusal may pass, as when a directory service returns, so callers try again after a time that doubles. */
    private static final Duration FIRST_HOLD = Duration.ofSeconds(5);

    private static final Duration LONGEST_HOLD = Duration.ofMinutes(1);

    /** A supplier may make a new token each time. After this many refusals in a row, being new is no reason to try. */
    private static final int REFUSALS_OF_NEW_LOGINS = 3;

    private static final int SUPERSEDED_KEPT = 8;

    private final Clock clock;

    /** An old token may stay valid for a while, and a pool that still uses it mustn't displace the new one. */
    private final Deque<Login> superseded = new ArrayDeque<>();

    private @Nullable Login current;
    private @Nullable Login lastAccepted;
    private @Nullable Login lastSupplied;

    /** Tried once if the current login is refused. */
    private @Nullable Login fallback;

    private @Nullable SQLException refusal;
    private int refusals;
    private long heldUntilNanos;

    UserLogins(Clock clock) {
        this.clock = clock;
    }

    /**
     * The login to try.
     *
     * @param own the one that the connection was opened with, in case no other is known
     * @throws SQLException if the server has refused it, and it isn't to be tried again now
     */
    synchronized Login next(Login own, Logins.Purpose purpose) throws SQLException {
        if (refusal != null && (purpose == Logins.Purpose.BACKGROUND || isHeld())) {
            throw new SQLInvalidAuthorizationSpecException(
                    "The server has refused this user's newest login. It wasn't tried again, since that could lock "
                            + "the account. Connect with a valid password or token.",
                    refusal.getSQLState(),
                    refusal.getErrorCode(),
                    refusal);
        }
        if (current == null) {
            current = own;
        }
        return current;
    }

    /** Whether this is the newest login, and the server took it when it was last asked. */
    synchronized boolean isAccepted(Login login) {
        return refusals == 0 && login.equals(current) && login.equals(lastAccepted);
    }

    synchronized boolean isRefused() {
        return refusal != null;
    }

    synchronized void supplied(Login login) {
        if (!login.equals(lastSupplied) && (refusals < REFUSALS_OF_NEW_LOGINS || !isHeld())) {
            lastSupplied = login;
            if (!login.equals(current)) {
                fallback = refusals == 0 ? lastAccepted : null;
                refusal = null;
                makeCurrent(login);
            }
        } else if (refusal != null) {
            makeCurrent(login);
        } else if (refusals == 0 && !login.equals(current)) {
            fallback = login;
        }
    }

    /** A caller brought this login while the server was away, so nobody knows whether it is right. */
    synchronized void unchecked(Login login) {
        if (current != null && !login.equals(current) && !superseded.contains(login)) {
            fallback = login;
        }
    }

    synchronized void accepted(Login login) {
        if (refusal == null && !login.equals(current) && superseded.contains(login)) {
            fallback = login;
            return;
        }
        makeCurrent(login);
        lastAccepted = login;
        fallback = null;
        forgetRefusal();
    }

    /** Returns whether there is another login to try. A refusal of any but the newest says nothing about that one. */
    synchronized boolean refused(Login login, SQLException failure) {
        if (login.equals(fallback)) {
            fallback = null;
        }
        if (login.equals(current)) {
            long hold = FIRST_HOLD.toNanos() << Math.min(refusals++, 8);
            heldUntilNanos = clock.nanoTime() + Math.min(hold, LONGEST_HOLD.toNanos());
            refusal = fallback == null ? failure : null;
            current = fallback != null ? fallback : lastAccepted != null ? lastAccepted : login;
            fallback = null;
        }
        return refusal == null && current != null;
    }

    synchronized void forgetRefusal() {
        refusal = null;
        refusals = 0;
    }

    private boolean isHeld() {
        return clock.nanoTime() - heldUntilNanos < 0;
    }

    private void makeCurrent(Login login) {
        if (current != null && !login.equals(current)) {
            if (superseded.size() == SUPERSEDED_KEPT) {
                superseded.remove();
            }
            superseded.add(current);
        }
        current = login;
    }
}
