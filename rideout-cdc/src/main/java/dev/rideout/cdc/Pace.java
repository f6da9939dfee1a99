package dev.rideout.cdc;

import java.time.Duration;

/** How often a heartbeat is committed, and how long the stream may bring none. */
record Pace(Duration interval, Duration timeout) {
    static final Pace DEFAULT = new Pace(Duration.ofSeconds(2), Duration.ofSeconds(10));

    /** How long a login or a statement may take. A short timeout for the stream shouldn't keep it from starting. */
    Duration patience() {
        return timeout.compareTo(DEFAULT.timeout) > 0 ? timeout : DEFAULT.timeout;
    }
}
