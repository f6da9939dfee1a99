package dev.rideout.simulator.fleet;

import dev.rideout.Clock;
import dev.rideout.Dependency;
import dev.rideout.Failure;
import dev.rideout.Operation;
import dev.rideout.Policy;
import dev.rideout.spi.Judged;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** What the processes of a fleet have in common: how they reach the server. Each has a real {@link Dependency}. */
public final class Client {
    /** The JDBC driver reconnects at once and until its deadline, and spends no attempts or budget on it. */
    private static final Map<String, String> RECONNECTING = Map.of(
            "backoff", "immediate",
            "max-attempts", Integer.toString(Integer.MAX_VALUE),
            "retry-budget", "unlimited",
            "slow-call", "none");

    private static final Judged.Ruling BUSY = new Judged.Ruling(Failure.overloaded(Duration.ZERO), Set.of());

    /** Hears of everything that is sent to the server. */
    public interface Traffic {
        void sent(boolean probe);
    }

    private final Clock clock;
    private final Server server;
    private final Policy policy;
    private final boolean database;
    private final long timeout;
    private final boolean probes;
    private final Traffic traffic;

    private Client(
            Clock clock, Server server, Policy policy, @Nullable Duration timeout, boolean probes, Traffic traffic) {
        this.clock = clock;
        this.server = server;
        this.policy = policy;
        this.probes = probes;
        this.traffic = traffic;
        database = timeout == null;
        this.timeout = timeout == null ? Long.MAX_VALUE : timeout.toNanos();
    }

    /** A statement is never timed out, and one that is cut off or turned away has lost its connection. */
    public static Client ofDatabase(Clock clock, Server server, Policy policy, boolean probes, Traffic traffic) {
        return new Client(
                clock, server, probes ? policy.forDatabase().with(RECONNECTING) : policy, null, probes, traffic);
    }

    /** The policy's own {@code attempt-timeout}, if it sets one, takes the place of {@code timeout}. */
    public static Client ofHttp(Clock clock, Server server, Policy policy, Duration timeout, Traffic traffic) {
        Duration limit = policy.attemptTimeout().orElse(policy.isSet("attempt-timeout") ? policy.deadline() : timeout);
        return new Client(clock, server, policy.with(Map.of("attempt-timeout", "none")), limit, false, traffic);
    }

    /** One more process, with a circuit of its own. */
    public Dependency.Builder process(RandomGenerator random) {
        Dependency.Builder builder =
                Dependency.builder("server", policy).isolated().clock(clock).random(random);
        return probes ? builder.probe(this::probe) : builder;
    }

    /** Makes a call that is safe to repeat. */
    public CompletableFuture<Boolean> call(Dependency process) {
        return process.callIdempotentAsync(new Request());
    }

    /** A word for why a call failed. */
    public static String cause(Throwable failure) {
        return failure instanceof Lost lost ? lost.word : "refused";
    }

    private void probe() throws ConnectException {
        traffic.sent(true);
        if (server.take().fate() != Server.Fate.ANSWERED) {
            throw new Refused();
        }
    }

    /** Like Rideout's HTTP clients, it ends its own attempts in time, and lets the deadline cut only a retry. */
    private final class Request implements Operation<CompletableFuture<Boolean>, RuntimeException>, Judged {
        private boolean busy;
        private boolean retry;

        @Override
        public CompletableFuture<Boolean> run() {
            traffic.sent(false);
            Server.Reply reply = server.take();
            long patience = database || !retry
                    ? timeout
                    : Math.min(timeout, Dependency.timeLeft().orElseThrow().toNanos());
            retry = true;
            boolean late = reply.after() > patience;
            busy = !late && !database && reply.fate() == Server.Fate.QUEUE_FULL;
            Exception failure = late ? new Lost("timed_out") : failure(reply.fate());
            CompletableFuture<Boolean> answer = new CompletableFuture<>();
            clock.schedule(Duration.ofNanos(Math.min(reply.after(), patience)), () -> {
                if (failure == null) {
                    answer.complete(true);
                } else {
                    answer.completeExceptionally(failure);
                }
            });
            return answer;
        }

        @Override
        public @Nullable Ruling ruling() {
            return busy ? BUSY : null;
        }

        private @Nullable Exception failure(Server.Fate fate) {
            return switch (fate) {
                case ANSWERED -> null;
                case REFUSED -> new Refused();
                case CUT_OFF -> database ? new Refused() : new Lost("reset");
                case QUEUE_FULL -> database ? new Refused() : new Lost("overloaded");
            };
        }
    }

    /** Millions of these are made, and a stack trace would cost more than the rest of the call. */
    private static final class Refused extends ConnectException {
        @Override
        @SuppressWarnings("UnsynchronizedOverridesSynchronized") // It touches no state.
        public Throwable fillInStackTrace() {
            return this;
        }
    }

    private static final class Lost extends IOException {
        private final String word;

        Lost(String word) {
            this.word = word;
        }

        @Override
        @SuppressWarnings("UnsynchronizedOverridesSynchronized") // It touches no state.
        public Throwable fillInStackTrace() {
            return this;
        }
    }
}
