package dev.rideout.cdc;

import dev.rideout.outbox.Source;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/**
 * Decides when the relay may stop polling. A commit can be in the log long before a query sees it, so a look that finds
 * nothing proves nothing: a row is outstanding until the log shows that it was taken.
 *
 * <p>Rows from before the stream, and those that there was no room for, are not known by number. They raise a doubt,
 * which ends with one last look once all that was in the log by then is visible.
 */
final class Outstanding {
    static final int MOST_ROWS = 10_000;

    private final Source.Watcher watcher;
    private final Set<Long> rows = new HashSet<>();
    private long doubts = 1;
    private long settled;
    private boolean ended;

    Outstanding(Source.Watcher watcher) {
        this.watcher = watcher;
    }

    synchronized void apply(List<Change> changes) {
        if (ended) {
            return;
        }
        boolean added = false;
        for (Change change : changes) {
            if (change instanceof Change.Added row) {
                added = true;
                if (rows.size() < MOST_ROWS) {
                    rows.add(row.sequence());
                } else {
                    doubts++;
                }
            } else if (change instanceof Change.Taken row) {
                rows.remove(row.sequence());
            } else if (change instanceof Change.Emptied) {
                rows.clear();
            } else if (change instanceof Change.Routed router) {
                watcher.routed(router.position());
            }
        }
        if (added && !isQuiet()) {
            watcher.look();
        }
        watcher.rest(isQuiet());
    }

    /** The latest doubt, unless it is settled. */
    synchronized OptionalLong doubt() {
        return doubts == settled ? OptionalLong.empty() : OptionalLong.of(doubts);
    }

    /** All that was in the log when {@link #doubt} returned this is visible now. */
    synchronized void settle(long doubt) {
        if (!ended) {
            settled = doubt;
            watcher.look();
            watcher.rest(isQuiet());
        }
    }

    /** A stream that was given up may still deliver, and must not speak for the next. */
    synchronized void end() {
        ended = true;
        watcher.rest(false);
    }

    private boolean isQuiet() {
        return rows.isEmpty() && doubts == settled;
    }
}
