package dev.rideout.outbox.engine;

/** A message as the engine sees it. Two are the same only if they are the same object. */
public interface Work {
    /** Names it in alerts. */
    String id();

    /** Where it goes within its destination. */
    String topic();

    /** Its size, which the queue adds up for whoever bounds it. */
    default int bytes() {
        return 0;
    }
}
