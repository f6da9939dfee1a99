package dev.rideout.outbox.job;

import dev.rideout.outbox.engine.History;

/**
 * A job under one claim. Every write names the claim, so it does nothing once the job has passed to another relay.
 *
 * @param slot with the type, the row's primary key. It doesn't change while the claim lasts
 * @param keyed whether it was added with a unique key
 * @param addedMillis when it was added or, for a recurring job, its tick
 * @param history as it stood before this attempt
 * @param crashes grows with each run that ended without a word, up to {@link #SUSPECTED}
 */
record ClaimedJob(
        long seq, long claim, String id, String slot, boolean keyed, long addedMillis, History history, int crashes) {
    static final int SUSPECTED = 2;

    /** The attempt that the claim counted. */
    int attempt() {
        return history.attempts() + 1;
    }

    boolean mayCrash() {
        return crashes >= SUSPECTED;
    }
}
