package dev.rideout.cli.drill.outbox;

import java.util.List;
import java.util.Map;

/** What the relay delivers to. All that it tells comes from its own storage, and none of it from the relay. */
interface Broker {
    /** For the report. */
    String description();

    /** The topic that it keeps. */
    String topic();

    /** Its entry under {@code destinations} in the relay's file. */
    Map<String, Object> destination();

    Killable process();

    /** Suspends it, so that what the relay sends stays unanswered. */
    void freeze();

    void thaw();

    /** How many messages it holds, duplicates included. */
    long count();

    /** The id of each, in the order of their arrival. It is asked once, at the end. */
    List<String> arrivals();
}
