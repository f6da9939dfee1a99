package dev.rideout.spi;

/**
 * Slow start for a server that has just come back. A round is as many successes as the limit: the limit doubles after
 * each, and halves on a failure. The circuit holds the monitor.
 */
final class Ramp {
    /** What a verdict did to the ramp. */
    enum Step {
        SAME,
        GREW,
        SHRANK,
        /** A whole round held nobody back, so the server is taking the full load. */
        FULL_LOAD,
        /** Even one call at a time fails, or too many failed in a row. */
        COLLAPSED
    }

    private static final int HIGHEST_LIMIT = 1 << 30;

    private final int failuresToCollapse;
    private int limit;
    private int running;
    private int successes;
    private int failuresInARow;
    private int cuts;
    private boolean heldBack;
    private boolean troubled;
    private boolean progressed;

    Ramp(int limit, int failuresToCollapse) {
        this.limit = limit;
        this.failuresToCollapse = failuresToCollapse;
    }

    int limit() {
        return limit;
    }

    int running() {
        return running;
    }

    boolean hasRoom() {
        return running < limit;
    }

    /** Takes a place, and returns the stamp to give to {@link #failed}. */
    int take() {
        running++;
        return cuts;
    }

    void giveBack() {
        running--;
    }

    void noteHeldBack() {
        heldBack = true;
    }

    void noteExpired() {
        troubled = true;
    }

    Step succeeded() {
        failuresInARow = 0;
        progressed = true;
        if (++successes < limit) {
            return Step.SAME;
        }
        if (!heldBack) {
            return Step.FULL_LOAD;
        }
        successes = 0;
        heldBack = false;
        limit = (int) Math.min(HIGHEST_LIMIT, 2L * limit);
        return Step.GREW;
    }

    /** A success under the {@link Pace} says nothing of how the server would take more, so the round starts again. */
    void succeededSlowly() {
        failuresInARow = 0;
        successes = 0;
        heldBack = false;
    }

    Step failed(int stamp) {
        troubled = true;
        successes = 0;
        if (++failuresInARow >= failuresToCollapse) {
            return Step.COLLAPSED;
        }
        // Calls admitted before the last cut failed under the old limit, and say nothing of the new one.
        if (stamp != cuts) {
            return Step.SAME;
        }
        if (limit == 1) {
            return Step.COLLAPSED;
        }
        cuts++;
        limit /= 2;
        return Step.SHRANK;
    }

    /** Whether nothing has gone wrong or stood still since the last time this was asked. */
    boolean stayedCalm() {
        boolean calm = !troubled && (running == 0 || progressed);
        troubled = false;
        progressed = false;
        return calm;
    }
}
