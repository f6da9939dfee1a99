package dev.rideout.spi;

import dev.rideout.Backoff;
import java.time.Duration;
import java.util.random.RandomGenerator;

/** What the circuit remembers from the first failure to recovery, however often it flaps in between. */
final class Outage {
    private static final int LONGEST_CALM_SECONDS = 10;

    final long began;
    /** When the present run of failed probes and relapses began. */
    long failingSince;

    long failures;
    boolean alerted;
    private int relapses;
    private int waits;
    private Duration lastWait = Duration.ZERO;

    Outage(long now) {
        began = now;
        failingSince = now;
    }

    /** The schedule runs on through relapses, so a flapping server is tried less and less often. */
    Duration nextWait(Backoff schedule, RandomGenerator random) {
        waits = Math.min(waits, Integer.MAX_VALUE - 1) + 1;
        lastWait = schedule.next(waits, lastWait, random);
        return lastWait;
    }

    int waits() {
        return waits;
    }

    void relapsed() {
        failures++;
        relapses = oneMoreRelapse();
    }

    private int oneMoreRelapse() {
        return Math.min(relapses + 1, LONGEST_CALM_SECONDS - 1);
    }

    /** Real calls got through, which ends the run of failures. */
    void progressed(long now) {
        failures = 0;
        failingSince = now;
    }

    /** How long an idle ramp waits before it believes in the recovery. Each relapse adds a second. */
    Duration calm() {
        return Duration.ofSeconds(1L + relapses);
    }

    /** A fresh outage for alerts and limits, which backs off from where this one stopped. */
    Outage sequel(long now) {
        Outage next = new Outage(now);
        next.relapses = oneMoreRelapse();
        next.waits = waits;
        next.lastWait = lastWait;
        return next;
    }
}
