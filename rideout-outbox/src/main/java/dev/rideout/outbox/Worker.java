package dev.rideout.outbox;

import dev.rideout.Policy;
import java.util.HashMap;
import java.util.Map;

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

    private Worker(String type, Handler handler, Policy policy, Condition skip) {
        this.type = type;
        this.handler = handler;
        this.policy = policy;
        this.skip = skip;
    }

    /** Runs a type's jobs. In each {@link Delivery} the topic is the type, and the key is the unique key, if any. */
    public static Worker of(String type, Handler handler) {
        return new Worker(Job.checkedType(type), handler, forJobs(Policy.defaults()), job -> false);
    }

    /**
     * The type's attempts, backoff, {@code attempt-timeout} and circuit, and as {@code max-concurrent} how many of its
     * jobs a relay runs at once. Unless set, there are 10 attempts, with waits that start at 1 s and stop at 10 min.
     */
    public Worker policy(Policy policy) {
        return new Worker(type, handler, forJobs(policy), skip);
    }

    /** Completes a job without running it, if the condition holds just before an attempt. */
    public Worker skipIf(Condition condition) {
        return new Worker(type, handler, policy, condition);
    }

    void run(Delivery job) throws Exception {
        if (!skip.test(job)) {
            handler.handle(job);
        }
    }

    private static Policy forJobs(Policy given) {
        Map<String, String> defaults = new HashMap<>(
                Map.of("max-attempts", "10", "initial-delay", "1s", "max-delay", "10m", "jitter", "equal"));
        defaults.keySet().removeIf(given::isSet);
        // A cap that the user never gave must not shorten a wait that they did give.
        if (given.retry().maxDelay().toMinutes() >= 10) {
            defaults.remove("max-delay");
        }
        return given.with(defaults);
    }
}
