package dev.rideout.cli.storm;

import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;

/** How well the machine kept to the timetable of calls and answers. */
final class Lag {
    static final Duration LATE = Duration.ofMillis(100);

    private final LongAdder steps = new LongAdder();
    private final LongAdder late = new LongAdder();

    void note(long nanosLate) {
        steps.increment();
        if (nanosLate > LATE.toNanos()) {
            late.increment();
        }
    }

    double lateShare() {
        return (double) late.sum() / Math.max(1, steps.sum());
    }
}
