package dev.rideout.spi;

import dev.rideout.Clock;
import java.time.Duration;

/**
 * The start of a ramp that has no probe. A client that makes a few calls a second is never held back by a limit on
 * concurrency, yet a hundred such clients are a flood, and all that each sees of the others is slow answers. So while
 * answers are slow it makes one call at a time, and rests after each for a multiple of the time that the call took.
 * A herd that does so keeps only a fraction of a request each in the server's queue, whatever the server's capacity.
 *
 * <p>The multiple fades to nothing with time and with calls, so a server that stays slow costs a bounded price. The
 * circuit holds the monitor.
 */
final class Pace {
    /** How long a caller waits behind another. A longer line would be a flood of its own when the pace ends. */
    static final Duration PATIENCE = Duration.ofMillis(500);

    private static final long LONGEST_REST = Duration.ofSeconds(4).toNanos();
    private static final long LONGEST = Duration.ofSeconds(30).toNanos();
    private static final int MOST_CALLS = 80;
    private static final int FIRST_MULTIPLE = 6;
    /** A client with this many callers in line is busy enough for the limit on concurrency to do the work. */
    private static final int BUSY = 8;

    private final Clock clock;
    private final Latency latency;
    private final Runnable rested;
    private final long began;
    private int calls;
    private boolean slow;
    private long restEnds;
    private Clock.Task wake = () -> {};

    /** {@code rested} runs when a rest ends, without the monitor. */
    Pace(Clock clock, Latency latency, Runnable rested) {
        this.clock = clock;
        this.latency = latency;
        this.rested = rested;
        began = clock.nanoTime();
    }

    /** Counts a caller, who found this many in line. */
    void asked(int waiting) {
        calls = waiting + 1 >= BUSY ? MOST_CALLS : Math.min(MOST_CALLS, calls + 1);
    }

    void succeeded(long took) {
        slow = latency.isSlow(took);
        long rest = Math.min(LONGEST_REST, Math.round(left() * FIRST_MULTIPLE * (double) took));
        restEnds = clock.nanoTime() + rest;
        stop();
        if (applies()) {
            wake = clock.schedule(Duration.ofNanos(rest), rested);
        }
    }

    /** A slow failure tells of a queue as a slow success does. A quick one is no sign that the queue is short. */
    void failed(long took) {
        if (latency.isSlow(took)) {
            succeeded(took);
        }
    }

    boolean applies() {
        return slow && left() > 0;
    }

    boolean allows(int running) {
        return !applies() || (running == 0 && clock.nanoTime() - restEnds >= 0);
    }

    void stop() {
        wake.cancel();
    }

    private double left() {
        double gone = Math.max((double) calls / MOST_CALLS, (double) (clock.nanoTime() - began) / LONGEST);
        return Math.max(0, 1 - gone);
    }
}
