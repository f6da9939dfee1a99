package dev.rideout.simulator.report;

/**
 * Where an outage's time went, in microseconds. The server returned at some moment between two tries, so its share
 * and the backoff's are ranges: the more of one, the less of the other.
 *
 * @param lastTry how long the probe or trial that succeeded took
 * @param resumedAfter from the outage's start until the last circuit let calls through again
 * @param agreed false if one circuit saw the server up before another saw it down; then the slowest alone is believed
 */
record Recovery(Range server, Range backoff, long lastTry, long resumedAfter, long ramp, boolean agreed) {
    record Range(long least, long most) {}
}
