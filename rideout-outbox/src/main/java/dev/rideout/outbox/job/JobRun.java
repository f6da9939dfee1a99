package dev.rideout.outbox.job;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.SnoozeException;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Permit;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One attempt at a job, from its claim until its result is stored. The runner's thread and the handler's meet here. */
final class JobRun {
    /**
     * How the handler's thread left it.
     *
     * @param at on the scheduler's clock
     */
    record Result(
            Outcome outcome, boolean skipped, @Nullable Duration snooze, long at) {}

    final JobExecutor executor;
    final JobScheduler.Attempt attempt;
    final Optional<Delivery> delivery;
    final Permit permit;

    /** Only the runner's thread uses this and the next. */
    boolean started;

    @Nullable
    Verdict verdict;

    private @Nullable Thread thread;
    private boolean revoked;
    private boolean skipped;
    private boolean completing;
    private @Nullable Duration snooze;
    private @Nullable Result result;

    JobRun(JobExecutor executor, JobScheduler.Attempt attempt, Optional<Delivery> delivery, Permit permit) {
        this.executor = executor;
        this.attempt = attempt;
        this.delivery = delivery;
        this.permit = permit;
    }

    ClaimedJob job() {
        return attempt.job();
    }

    void perform(Delivery given) throws Exception {
        synchronized (this) {
            if (revoked) {
                throw new InterruptedException();
            }
            thread = Thread.currentThread();
        }
        boolean skip = false;
        Duration wait = null;
        try {
            skip = executor.type.skip().test(given);
            if (!skip) {
                executor.type.handler().handle(given);
            }
        } catch (Exception e) {
            wait = snoozeIn(e).orElseThrow(() -> e);
        } finally {
            synchronized (this) {
                thread = null;
                skipped = skip;
                snooze = wait;
            }
        }
    }

    private static Optional<Duration> snoozeIn(Exception thrown) {
        return Causes.chain(thrown).stream()
                .filter(SnoozeException.class::isInstance)
                .map(cause -> ((SnoozeException) cause).delay())
                .findFirst();
    }

    synchronized void end(Outcome outcome, long at) {
        result = new Result(outcome, skipped, snooze, at);
    }

    synchronized @Nullable Result result() {
        return result;
    }

    /** From now on the handler's own transaction may have locked the job's row, or deleted it. */
    synchronized void markCompleting() {
        completing = true;
    }

    synchronized boolean isCompleting() {
        return completing;
    }

    /** The job is no longer this relay's. Its handler is interrupted, and whatever it returns is ignored. */
    synchronized void revoke() {
        revoked = true;
        if (thread != null) {
            thread.interrupt();
        }
    }

    synchronized boolean isPerforming() {
        return thread != null;
    }

    synchronized boolean isRevoked() {
        return revoked;
    }
}
