package dev.rideout.outbox.job;

/**
 * A job under one claim. Every write names the claim, so it does nothing once the job has passed to another relay.
 *
 * @param attempt the one that the claim counted
 * @param outages how many runs in a row have met an outage
 * @param suspicion grows with each run that ended without a word, up to {@link #SUSPECTED}
 */
record Claimed(long seq, long claim, String id, int attempt, int outages, int suspicion) {
    static final int SUSPECTED = 2;

    boolean isSuspect() {
        return suspicion >= SUSPECTED;
    }
}
