package dev.rideout.simulator.fleet;

import dev.rideout.Clock;
import java.time.Duration;

/**
 * A server with one queue, first come first served. It does the work of a request whose client has given up, which is
 * how retries keep a real one down. Times are the clock's nanoseconds.
 */
public final class Server {
    /** The share of its capacity that it has as it comes back. */
    private static final double COLD = 0.1;

    private static final long REFUSAL = Duration.ofMillis(1).toNanos();

    /** What becomes of a request. */
    enum Fate {
        ANSWERED,
        REFUSED,
        /** It was under way as the outage began. */
        CUT_OFF,
        QUEUE_FULL
    }

    record Reply(Fate fate, long after) {}

    private final Clock clock;
    private final double work;
    private final long latency;
    private final long queue;
    private final long down;
    private final long up;
    private final long warmUp;
    private double freeAt;
    private boolean restarted;

    /** {@code capacity} is in requests a second, and {@code queue} is the longest that one may wait for its turn. */
    public Server(
            Clock clock,
            double capacity,
            Duration latency,
            Duration queue,
            Duration outageAt,
            Duration outage,
            Duration warmUp) {
        this.clock = clock;
        this.latency = latency.toNanos();
        this.queue = queue.toNanos();
        this.warmUp = warmUp.toNanos();
        work = 1e9 / capacity;
        down = outageAt.toNanos();
        up = down + outage.toNanos();
    }

    /** The share of its capacity that a server has, this long after it came back. */
    public static double warmth(double sinceReturn, double warmUp) {
        return sinceReturn >= warmUp ? 1 : COLD + (1 - COLD) * sinceReturn / warmUp;
    }

    Reply take() {
        long now = clock.nanoTime();
        if (now >= down && now < up) {
            return new Reply(Fate.REFUSED, REFUSAL);
        }
        if (now >= up && !restarted) {
            restarted = true;
            freeAt = 0;
        }
        double start = Math.max(freeAt, (double) now);
        if (start - now > queue) {
            return new Reply(Fate.QUEUE_FULL, REFUSAL);
        }
        freeAt = start + (restarted ? work / warmth(start - up, (double) warmUp) : work);
        long answered = (long) start + latency;
        return now < down && answered > down
                ? new Reply(Fate.CUT_OFF, down - now)
                : new Reply(Fate.ANSWERED, answered - now);
    }
}
