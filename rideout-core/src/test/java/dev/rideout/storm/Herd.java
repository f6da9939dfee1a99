package dev.rideout.storm;

import dev.rideout.Dependency;
import dev.rideout.Policy;
import dev.rideout.testkit.clock.VirtualClock;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;

/** A hundred independent clients, whose calls arrive at random whatever became of the earlier ones. */
final class Herd {
    enum Kind {
        NO_RETRY,
        /** Three attempts, with no wait between them. */
        NAIVE,
        RIDEOUT
    }

    private static final int CLIENTS = 100;
    private static final double CALLS_A_SECOND = 280;
    private static final Duration TIMEOUT = Duration.ofSeconds(1);
    /** A later success is no goodput, so that holding calls back can't pass for serving them. */
    private static final Duration USEFUL = Duration.ofSeconds(2);

    private static final long SECOND = 1_000_000_000L;

    final VirtualClock clock = new VirtualClock();
    final Service service;
    private final Kind kind;
    private final Random random;
    private final int[] offered;
    private final int[] good;
    private final int[] sent;

    Herd(Kind kind, Service.Model model, long seed, int seconds) {
        this.kind = kind;
        service = new Service(clock, model);
        random = new Random(seed);
        offered = new int[seconds];
        good = new int[seconds];
        sent = new int[seconds];
    }

    Herd run() {
        for (int n = 0; n < CLIENTS; n++) {
            arrive(client(n));
        }
        clock.advance(Duration.ofSeconds(offered.length).plus(USEFUL));
        return this;
    }

    double amplification(int from, int to) {
        return (double) Arrays.stream(sent, from, to).sum()
                / Arrays.stream(offered, from, to).sum();
    }

    /** The share of the calls offered from one second up to another that succeeded in time. */
    double goodput(int from, int to) {
        return (double) Arrays.stream(good, from, to).sum()
                / Arrays.stream(offered, from, to).sum();
    }

    /** The second from which each one to the end has 95% goodput. */
    int steadyFrom() {
        int second = offered.length;
        while (second > 0 && goodput(second - 1, second) >= 0.95) {
            second--;
        }
        return second;
    }

    private Supplier<CompletionStage<String>> client(int n) {
        return switch (kind) {
            case NO_RETRY -> this::send;
            case NAIVE -> () -> send().exceptionallyCompose(e -> send()).exceptionallyCompose(e -> send());
            case RIDEOUT -> {
                Dependency remote = Dependency.builder("client-" + n, Policy.defaults())
                        .clock(clock)
                        .random(new Random(random.nextLong()))
                        .build();
                yield () -> remote.callIdempotentAsync(this::send);
            }
        };
    }

    private void arrive(Supplier<CompletionStage<String>> client) {
        long gap = Math.round(-Math.log(1 - random.nextDouble()) * CLIENTS / CALLS_A_SECOND * SECOND);
        clock.schedule(Duration.ofNanos(gap), () -> {
            long began = clock.nanoTime();
            int second = (int) (began / SECOND);
            if (second < offered.length) {
                offered[second]++;
                var unused = client.get().thenRun(() -> {
                    if (clock.nanoTime() - began <= USEFUL.toNanos()) {
                        good[second]++;
                    }
                });
                arrive(client);
            }
        });
    }

    private CompletableFuture<String> send() {
        sent[(int) Math.min(sent.length - 1, clock.nanoTime() / SECOND)]++;
        CompletableFuture<String> reply = service.request();
        clock.schedule(TIMEOUT, () -> {
            if (!reply.isDone()) {
                reply.completeExceptionally(new HttpTimeoutException("no answer"));
            }
        });
        return reply;
    }
}
