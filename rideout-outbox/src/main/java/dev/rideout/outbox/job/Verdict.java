package dev.rideout.outbox.job;

import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.outbox.Outcome;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** What becomes of a job after a run. */
sealed interface Verdict {
    /** Due again with no wait, even to a single run that takes only what was due when it began. */
    Duration AT_ONCE = Duration.ofMillis(-1);

    record Done() implements Verdict {}

    record Again(Duration after, int attempts, int outages, int suspicion) implements Verdict {}

    record Park(String error, String detail) implements Verdict {}

    static Verdict of(Claimed job, Outcome outcome, Policy policy) {
        if (outcome instanceof Outcome.Delivered) {
            return new Done();
        }
        if (outcome instanceof Outcome.Failed failed) {
            return failed.permanent() || job.attempt() >= policy.maxAttempts()
                    ? new Park(failed.error(), failed.detail())
                    : new Again(backoff(policy.retry(), job.attempt()), job.attempt(), 0, 0);
        }
        int outages = Math.min(job.outages() + 1, 1000);
        return new Again(backoff(policy.reconnect(), outages), job.attempt() - 1, outages, job.suspicion());
    }

    /** The relay stops, through no fault of the job's. */
    static Verdict unfinished(Claimed job) {
        return new Again(AT_ONCE, job.attempt() - 1, job.outages(), job.suspicion());
    }

    /**
     * The claim ran out. Any job in that process may have been the cause, or none, so a job is parked for it only if
     * it ran as the one suspect there. It becomes a suspect the second time, or before its last attempt.
     */
    static Verdict expired(Claimed job, Policy policy) {
        int left = policy.maxAttempts() - job.attempt();
        if (left <= 0 && job.isSuspect()) {
            return new Park("a process that died or froze while the job ran", "");
        }
        int suspicion = left <= 1 ? Claimed.SUSPECTED : Math.min(Claimed.SUSPECTED, job.suspicion() + 1);
        Duration wait = job.suspicion() == 0 ? AT_ONCE : backoff(policy.retry(), job.attempt());
        return new Again(wait, job.attempt(), 0, suspicion);
    }

    private static Duration backoff(Backoff backoff, int retry) {
        int counted = Math.max(1, retry);
        Duration previous = counted == 1 ? Duration.ZERO : backoff.base(counted - 1);
        return backoff.next(counted, previous, ThreadLocalRandom.current());
    }
}
