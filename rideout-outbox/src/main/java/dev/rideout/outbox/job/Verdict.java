package dev.rideout.outbox.job;

import dev.rideout.outbox.engine.Decision;

/**
 * What becomes of a job as its claim ends. A wait of zero makes it due at once, even to a single run that takes only what
 * was due when it began.
 *
 * @param crashes see {@link ClaimedJob#crashes}
 */
record Verdict(Decision decision, int crashes) {}
