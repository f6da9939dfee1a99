package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.time.Duration;
import java.util.OptionalLong;

/** Sweeps the guard's table in batches, says when that is due, and raises an alert if it falls behind. */
final class Sweeper {
    private static final int MOST_ROWS = 5000;
    private static final int FEWEST_ROWS = 10;
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(10);
    private static final Duration FAILING_TOO_LONG = Duration.ofSeconds(25);
    private static final Duration SWEEPING_TOO_LONG = Duration.ofMinutes(5);

    private final Endpoint endpoint;
    private final Clock clock;
    private volatile long dueNanos;

    // The rest is written only by the janitor's one task.
    private volatile long notBeforeNanos;
    private long behindSinceNanos;
    private boolean behind;
    private boolean alerted;
    private long position;

    Sweeper(Endpoint endpoint) {
        this.endpoint = endpoint;
        this.clock = endpoint.clock();
        this.notBeforeNanos = clock.nanoTime();
        lastSwept(Duration.ZERO);
    }

    void lastSwept(Duration ago) {
        dueNanos = clock.nanoTime() + Janitor.SWEEP_INTERVAL.minus(ago).toNanos();
    }

    boolean isDue() {
        long now = clock.nanoTime();
        return now - dueNanos >= 0 && now - notBeforeNanos >= 0;
    }

    /** Carries on where a sweep that failed had got to. */
    void sweep(Link link) throws SQLException {
        if (link.guard().wasEmptied()) {
            endpoint.guards().provide(link, true);
        }
        Guard guard = link.guard().tables();
        if (guard != null && link.backend().writable()) {
            endpoint.guards().upgrade(link.connection());
            sweepAll(guard, link);
        }
        position = 0;
        behind = false;
        alerted = false;
        lastSwept(Duration.ZERO);
    }

    private void sweepAll(Guard guard, Link link) throws SQLException {
        long start = clock.nanoTime();
        int rows = MOST_ROWS;
        while (true) {
            try {
                OptionalLong next = guard.sweep(link.connection(), position, rows);
                if (next.isEmpty()) {
                    return;
                }
                position = next.getAsLong();
            } catch (SQLException e) {
                if (rows == FEWEST_ROWS || link.fault(e) != Fault.CANCELLED) {
                    throw e;
                }
                // The login's statement timeout is the user's to set, so the batches are made to fit it.
                rows = Math.max(FEWEST_ROWS, rows / 4);
            }
            if (clock.nanoTime() - start > SWEEPING_TOO_LONG.toNanos()) {
                alert("one sweep has run for over " + SWEEPING_TOO_LONG.toMinutes() + " minutes");
            }
        }
    }

    /** A sweep, or the connection for it, has failed. */
    void failed(Exception cause) {
        long now = clock.nanoTime();
        // A failure from before a quiet spell says nothing about how long this has gone on.
        if (!behind || now - notBeforeNanos > SWEEPING_TOO_LONG.toNanos()) {
            behindSinceNanos = now;
        }
        behind = true;
        notBeforeNanos = now + AFTER_FAILURE.toNanos();
        if (now - behindSinceNanos >= FAILING_TOO_LONG.toNanos()) {
            alert("sweeping it keeps failing with " + Causes.describe(cause));
        }
    }

    private void alert(String reason) {
        if (!alerted) {
            alerted = true;
            endpoint.alert(
                    Event.Alert.Kind.SWEEP_BEHIND,
                    "The commit guard's table in " + endpoint.name() + " is growing by one row for each commit: "
                            + reason
                            + ". No data is at risk. Leave this login one connection beyond its pools, and have an "
                            + "administrator run \"rideout schema --apply\", which brings the guard and its rights up to date.");
        }
    }
}
