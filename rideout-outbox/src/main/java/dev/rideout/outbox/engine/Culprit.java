package dev.rideout.outbox.engine;

import dev.rideout.outbox.Outcome;
import dev.rideout.spi.Permit;

/** The smallest thing that explains an outcome. */
public enum Culprit {
    /** It was delivered. */
    NOBODY,
    /** The message itself. Only this uses an attempt. */
    MESSAGE,
    /** Perhaps the message: it was unavailable again although another had succeeded, but for the first time. */
    PERHAPS_MESSAGE,
    /** Its topic has nowhere to go. */
    TOPIC,
    /** A part of the destination, which has said so. */
    PART,
    /** The destination, since nothing succeeds there. */
    DESTINATION,
    /** There is too little to compare it with yet. */
    UNKNOWN;

    /** Tells the circuit. Only the destination's own failures count there, or one key could hold up the others. */
    public void report(Permit permit, Outcome outcome) {
        if (this == DESTINATION && outcome instanceof Outcome.Unavailable unavailable) {
            permit.unreachable(unavailable.cause());
        } else if (this == UNKNOWN) {
            permit.release();
        } else {
            permit.succeeded();
        }
    }
}
