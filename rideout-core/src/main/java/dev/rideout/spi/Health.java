package dev.rideout.spi;

import dev.rideout.Policy;
import java.util.concurrent.atomic.LongAdder;

/** Judges when failures are enough to open the circuit. Successes are counted without the monitor. */
final class Health {
    private static final int FEWEST_FOR_A_RATE = 20;

    private final int failuresToOpen;
    private final long nanosToOpen;
    private final double rateToOpen;
    private final Tally successes;
    private final Tally failures;
    private final LongAdder unjudgedSuccesses = new LongAdder();
    private final LongAdder allFailures = new LongAdder();
    private volatile boolean failing;
    private long run;
    private long runStart;

    Health(Policy policy, long now) {
        failuresToOpen = policy.openAfterFailures();
        nanosToOpen = policy.openAfter().toNanos();
        rateToOpen = policy.openAtFailureRate().orElse(Double.POSITIVE_INFINITY);
        successes = new Tally(now);
        failures = new Tally(now);
    }

    void advance(long now) {
        successes.advance(now);
    }

    void succeeded() {
        successes.add();
        if (failing) {
            failing = false;
        }
    }

    /** Counts a success that says nothing of the closed circuit: one during a recovery, or from before it. */
    void countSuccess() {
        unjudgedSuccesses.increment();
    }

    void countFailure() {
        allFailures.increment();
    }

    long successes() {
        return successes.total() + unjudgedSuccesses.sum();
    }

    long failures() {
        return allFailures.sum();
    }

    /** Weighs a failure, and says whether it was one too many. */
    boolean failed(long now) {
        if (!failing) {
            failing = true;
            run = 0;
            runStart = now;
        }
        run++;
        failures.advance(now);
        failures.add();
        long bad = failures.recent(now);
        long all = bad + successes.recent(now);
        return pastLimits(run, now - runStart) || (all >= FEWEST_FOR_A_RATE && (double) bad / all >= rateToOpen);
    }

    boolean pastLimits(long failuresInARow, long nanos) {
        return failuresInARow >= failuresToOpen && nanos >= nanosToOpen;
    }

    void reset() {
        failing = false;
        successes.clearRecent();
        failures.clearRecent();
    }
}
