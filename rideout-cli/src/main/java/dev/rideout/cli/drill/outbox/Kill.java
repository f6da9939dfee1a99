package dev.rideout.cli.drill.outbox;

import dev.rideout.spi.Settings;
import java.time.Duration;

/**
 * One fault, after which delivery resumed.
 *
 * @param arrivalsBefore how many messages the broker held when the fault began
 * @param died whether the process ran before the signal, and was gone after it
 * @param unacknowledged messages that were committed, and not stored as delivered, when it was killed
 * @param writtenMeanwhile commits between the kill and the new start
 * @param startUp from the new start until it was ready
 * @param resume from then until the broker held one more message
 */
record Kill(
        Victim victim,
        long arrivalsBefore,
        boolean died,
        long unacknowledged,
        int writtenMeanwhile,
        Duration startUp,
        Duration resume) {

    /** In the order in which they are killed. */
    enum Victim {
        RELAY,
        BROKER,
        DATABASE;

        @Override
        public String toString() {
            return Settings.word(this);
        }
    }

    boolean fired() {
        return died && unacknowledged > 0;
    }
}
