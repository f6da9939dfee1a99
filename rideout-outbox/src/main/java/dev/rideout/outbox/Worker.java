package dev.rideout.outbox;

import dev.rideout.Policy;
import dev.rideout.outbox.job.JobType;
import dev.rideout.outbox.job.Schedule;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * Your code for the jobs of one type. It is immutable: each method returns a changed copy.
 *
 * <pre>{@code
 * Relay.builder(outbox)
 *         .add(Worker.of("remind", job -> mailer.remind(job.text())).skipIf(job -> invoices.isPaid(job.text())))
 *         .start();
 * }</pre>
 */
public final class Worker {
    /** A question about a job. An exception counts as one from the handler. */
    @FunctionalInterface
    public interface Condition {
        /** Whether it holds for this job now. */
        boolean test(Delivery job) throws Exception;
    }

    final String type;
    final Policy policy;
    private final Handler handler;
    private final Condition skip;
    private final @Nullable Schedule schedule;

    private Worker(String type, Handler handler, Policy policy, Condition skip, @Nullable Schedule schedule) {
        this.type = type;
        this.handler = handler;
        this.policy = policy;
        this.skip = skip;
        this.schedule = schedule;
    }

    /** Runs a type's jobs. In each {@link Delivery} the topic is the type, and the key is the unique key, if any. */
    public static Worker of(String type, Handler handler) {
        return new Worker(Job.checkedType(type), handler, Policy.defaults(), job -> false, null);
    }

    /**
     * The type's attempts, backoff, {@code attempt-timeout} and circuit, and as {@code max-concurrent} how many of its
     * jobs a relay runs at once. Unless set, there are 10 attempts, with waits that start at 1 s and stop at 10 min.
     */
    public Worker policy(Policy policy) {
        return new Worker(type, handler, policy, skip, schedule);
    }

    /** Completes a job without running it, if the condition holds just before an attempt. */
    public Worker skipIf(Condition condition) {
        return new Worker(type, handler, policy, condition, schedule);
    }

    /**
     * Also runs a job with an empty payload at each tick of a cron expression, once among all relays. Its {@link
     * Delivery#added} is the tick. Ticks that pass while no relay runs are made up for by one run, and those that pass
     * while a run or its retries are under way are left out.
     *
     * @param expression five fields as in a crontab, or six with the second first, as in Spring
     * @throws IllegalArgumentException if it can't be read, or names no day that exists
     */
    public Worker cron(String expression, ZoneId zone) {
        return new Worker(type, handler, policy, skip, new Schedule(expression, zone));
    }

    JobType asType(Policy inForce) {
        return new JobType(type, handler, skip, inForce, schedule);
    }
}
