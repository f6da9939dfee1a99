package dev.rideout.http.balance;

import java.time.Duration;

/** The health of one endpoint. Its balancer's lock guards it. */
final class Endpoint {
    private static final int FAILURES_TO_EJECT = 3;
    private static final int FAILED_CHECKS_TO_EJECT = 2;
    private static final int SUCCESSES_TO_TRUST = 10;
    private static final long FIRST_EJECTION = Duration.ofSeconds(1).toNanos();
    private static final long LONGEST_EJECTION = Duration.ofSeconds(30).toNanos();
    private static final long MEMORY = Duration.ofSeconds(10).toNanos();
    private static final double FIRST_WEIGHT = 0.1;

    final Origin origin;
    final boolean preferred;
    final long seed;
    int inFlight;
    long lastPicked;
    private final long slowStart;

    private boolean ejected;
    private long ejectedUntil;
    private long nextEjection = FIRST_EJECTION;
    private int failures;
    private int failedChecks;
    private int successes = SUCCESSES_TO_TRUST;
    private long failedAt;
    private boolean warming;
    private long returnedAt;
    /** It has returned and answered no request yet, so one failure ejects it again. */
    private boolean onProbation;

    Endpoint(Origin origin, boolean preferred, long seed, Duration slowStart) {
        this.origin = origin;
        this.preferred = preferred;
        this.seed = seed;
        this.slowStart = slowStart.toNanos();
    }

    boolean ejected() {
        return ejected;
    }

    boolean failsChecks() {
        return failedChecks == FAILED_CHECKS_TO_EJECT;
    }

    /** Whether it shows no sign of trouble, so that sending it another's requests won't feed an overload. */
    boolean trusted(long now) {
        return !ejected && (successes >= SUCCESSES_TO_TRUST || now - failedAt >= MEMORY);
    }

    /** The part of its full share that it may have. */
    double weight(long now) {
        warming &= now - returnedAt < slowStart;
        return warming ? Math.max(FIRST_WEIGHT, (double) (now - returnedAt) / slowStart) : 1;
    }

    void succeeded() {
        failures = 0;
        onProbation = false;
        successes = Math.min(successes + 1, SUCCESSES_TO_TRUST);
        if (successes == SUCCESSES_TO_TRUST && !ejected) {
            nextEjection = FIRST_EJECTION;
        }
    }

    void failed(boolean unreachable, long now) {
        successes = 0;
        failedAt = now;
        failures = Math.min(failures + 1, FAILURES_TO_EJECT);
        if (unreachable || onProbation || failures == FAILURES_TO_EJECT) {
            eject(now);
        }
    }

    void checked(boolean passed, long now) {
        failedChecks = passed ? 0 : Math.min(failedChecks + 1, FAILED_CHECKS_TO_EJECT);
        if (passed) {
            returnIfDue(now);
        } else if (failsChecks()) {
            eject(now);
        }
    }

    void returnIfDue(long now) {
        if (ejected && now - ejectedUntil >= 0) {
            restore(now);
        }
    }

    void restore(long now) {
        ejected = false;
        warming = true;
        onProbation = true;
        returnedAt = now;
    }

    private void eject(long now) {
        if (!ejected) {
            ejected = true;
            ejectedUntil = now + nextEjection;
            nextEjection = Math.min(2 * nextEjection, LONGEST_EJECTION);
        }
    }
}
