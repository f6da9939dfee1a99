package dev.rideout.cli.storm;

import dev.rideout.Policy;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One contender's clients and its own server. The clients share a pool of connections, and nothing else. */
final class Lane implements AutoCloseable {
    final Contender contender;

    private final LongSupplier time;
    private final Server server;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final List<Supplier<CompletionStage<Integer>>> clients;
    private final Set<CompletableFuture<Integer>> running = ConcurrentHashMap.newKeySet();
    private final int[] offered;
    private final AtomicIntegerArray good;

    Lane(Contender contender, Plan plan, Policy policy, LongSupplier time, Lag lag) throws IOException {
        this.contender = contender;
        this.time = time;
        offered = new int[plan.seconds()];
        good = new AtomicIntegerArray(plan.seconds());
        HttpClient http = new SharedClient();
        server = new Server(plan, time, lag);
        HttpRequest request =
                HttpRequest.newBuilder(server.uri()).timeout(Plan.TIMEOUT).build();
        clients = Stream.generate(() -> contender.client(http, request, policy, timer))
                .limit(plan.clients())
                .toList();
    }

    /** Starts a call that was due at the given time, and doesn't wait for it. */
    @SuppressWarnings("CollectionUndefinedEquality") // A call is equal only to itself, as intended.
    void offer(int client, long due) {
        int second = (int) (due / Plan.SECOND);
        offered[second]++;
        CompletableFuture<Integer> call = clients.get(client).get().toCompletableFuture();
        running.add(call);
        var unused = call.whenComplete((status, failure) -> {
            if (failure == null && time.getAsLong() - due <= Plan.USEFUL.toNanos()) {
                good.incrementAndGet(second);
            }
            running.remove(call);
        });
    }

    Score score() {
        return new Score(
                IntStream.of(offered).boxed().toList(),
                IntStream.range(0, offered.length).mapToObj(good::get).toList(),
                server.receivedBySecond(),
                server.received(),
                server.crashes());
    }

    boolean isIdle() {
        return running.isEmpty();
    }

    @Override
    public void close() {
        running.forEach(call -> call.cancel(true));
        timer.shutdownNow();
        server.close();
    }
}
