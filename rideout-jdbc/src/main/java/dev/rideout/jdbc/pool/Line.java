package dev.rideout.jdbc.pool;

import dev.rideout.jdbc.UnpooledDatabase.Lender;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Lobby;
import dev.rideout.jdbc.session.Failures;
import dev.rideout.spi.Deadline;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.OptionalInt;

/** The bulkhead in front of a pool, which bounds the callers who wait for a connection. */
public final class Line {
    /** How many callers may wait during an outage, unless {@code max-waiting} is set. */
    private static final int DEFAULT_WAITING_IN_AN_OUTAGE = 64;

    /** Background work may wait only while less than this fraction of the places is taken. */
    private static final int BACKGROUND_SHARE = 4;

    /** A waiter is counted again this often, since an outage may have begun while it queued. */
    private static final long RECOUNT_MILLIS = 500;

    private final Endpoint endpoint;
    private final Lobby lobby;

    public Line(Endpoint endpoint, Lobby lobby) {
        this.endpoint = endpoint;
        this.lobby = lobby;
    }

    /** Waits for a busy pool as long as its patience lasts. A caller who meets an outage waits until the deadline. */
    public Connection borrow(Lender pool, Duration patience, boolean background) throws SQLException {
        Deadline inAnOutage = Deadline.after(endpoint.clock(), endpoint.policy().deadline());
        Deadline deadline = Deadline.after(endpoint.clock(), patience);
        while (true) {
            deadline = endpoint.isAway() ? inAnOutage : deadline;
            if (!lobby.tryEnter(waitingLimit(pool, background))) {
                endpoint.gate().shed();
                throw Failures.unavailable(endpoint.name(), "too many callers are waiting for it (max-waiting)", null);
            }
            try {
                return pool.lend(Math.max(
                        1, Math.min(RECOUNT_MILLIS, deadline.remaining().toMillis())));
            } catch (SQLTransientConnectionException e) {
                if ((endpoint.isAway() ? inAnOutage : deadline).passed()) {
                    throw Failures.unavailable(
                            endpoint.name(), "no pooled connection came free before the deadline", e.getCause());
                }
            } finally {
                lobby.leave();
            }
        }
    }

    private int waitingLimit(Lender pool, boolean background) {
        OptionalInt set = endpoint.policy().maxWaiting();
        boolean away = endpoint.isAway();
        if (set.isEmpty() && !away) {
            return Integer.MAX_VALUE;
        }
        long places = set.orElse(DEFAULT_WAITING_IN_AN_OUTAGE) / (background ? BACKGROUND_SHARE : 1);
        // A caller who finds a working connection free doesn't wait.
        boolean working = !away || lobby != endpoint.lobby();
        return (int) Math.min(Integer.MAX_VALUE, places + (working ? pool.free() : 0));
    }
}
