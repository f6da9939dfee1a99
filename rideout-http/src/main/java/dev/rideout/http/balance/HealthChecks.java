package dev.rideout.http.balance;

import dev.rideout.Clock;
import dev.rideout.http.Service.HealthCheck;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Checks each endpoint at its service's interval, one check at a time, through one of the user's clients. */
public final class HealthChecks {
    private static final Duration SHORTEST_TIMEOUT = Duration.ofSeconds(1);
    private static final Duration LONGEST_TIMEOUT = Duration.ofSeconds(5);

    /** Sends one GET, follows no redirect, and gives the status. */
    public interface Sender {
        int status(URI uri, Duration timeout) throws IOException, InterruptedException;
    }

    private record Target(Balancer balancer, Origin origin, HealthCheck check) {}

    private final Clock clock;
    private final List<Target> targets;
    private final Map<Target, Clock.Task> timers = new ConcurrentHashMap<>();
    private final AtomicReference<@Nullable Sender> sender = new AtomicReference<>();
    private volatile boolean closed;

    public HealthChecks(List<Balancer> balancers, Clock clock) {
        this.clock = clock;
        targets = balancers.stream()
                .flatMap(balancer -> balancer.service().healthCheck().stream()
                        .flatMap(check -> balancer.origins().stream().map(at -> new Target(balancer, at, check))))
                .toList();
    }

    /** Sends the checks through this client, unless another is sending them. */
    public void offer(Sender client) {
        if (!closed && sender.compareAndSet(null, client)) {
            for (Target target : targets) {
                target.balancer().setChecked(true);
                timers.computeIfAbsent(target, first -> schedule(first, Duration.ZERO));
            }
        }
    }

    /** Stops using a client that has been shut down, since its failures say nothing of the endpoints. */
    public void withdraw(Sender client) {
        if (sender.compareAndSet(client, null)) {
            targets.forEach(target -> target.balancer().setChecked(false));
        }
    }

    public void close() {
        closed = true;
        targets.forEach(target -> target.balancer().setChecked(false));
        timers.values().forEach(Clock.Task::cancel);
    }

    private Clock.Task schedule(Target target, Duration delay) {
        return clock.schedule(delay, () -> clock.execute(() -> run(target)));
    }

    private void run(Target target) {
        Sender client = sender.get();
        if (client != null && !closed) {
            boolean passed = passes(client, target);
            if (!closed) {
                target.balancer().checked(target.origin(), passed);
            }
        }
        if (!closed) {
            timers.put(target, schedule(target, target.check().every()));
        }
    }

    private static boolean passes(Sender client, Target target) {
        Duration every = target.check().every();
        Duration timeout = every.compareTo(SHORTEST_TIMEOUT) < 0
                ? SHORTEST_TIMEOUT
                : every.compareTo(LONGEST_TIMEOUT) > 0 ? LONGEST_TIMEOUT : every;
        try {
            return client.status(target.origin().resolve(target.check().path()), timeout) / 100 == 2;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } catch (IOException | RuntimeException e) {
            return false;
        }
    }
}
