package dev.rideout.outbox.relay;

import dev.rideout.Policy;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.store.Registry;

/**
 * A subscription with its defaults filled in.
 *
 * @param wanted its id in the database, and the topics that this relay was given for it
 */
public record Route(Registry.Entry wanted, Destination destination, Policy policy, int maxInFlight, boolean carryOn) {
    String name() {
        return wanted.name();
    }
}
