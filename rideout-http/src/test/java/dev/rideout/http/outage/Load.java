package dev.rideout.http.outage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Steady traffic: threads that each send one kind of order, one after another, with a short pause between. */
final class Load implements AutoCloseable {
    static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final int MAX_CALLS_PER_THREAD = 5_000;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Queue<Outcome> outcomes = new ConcurrentLinkedQueue<>();
    private final List<AtomicInteger> progress = new ArrayList<>();
    private final AtomicInteger numbers = new AtomicInteger();
    private volatile boolean stopped;

    void addThread(String client, Order.Kind kind, Function<Order, Outcome> call) {
        AtomicInteger done = new AtomicInteger();
        progress.add(done);
        threads.execute(() -> {
            while (!stopped && done.get() < MAX_CALLS_PER_THREAD) {
                outcomes.add(call.apply(new Order(client, kind, numbers.incrementAndGet())));
                done.incrementAndGet();
                LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(60_000_000, 180_000_000));
            }
        });
    }

    int threads() {
        return progress.size();
    }

    /** Waits until every thread has ended so many more calls, the one under way included. */
    void awaitCalls(int more) {
        int[] before = progress.stream().mapToInt(AtomicInteger::get).toArray();
        await().atMost(PATIENCE)
                .until(() -> IntStream.range(0, before.length)
                        .allMatch(i -> progress.get(i).get() >= before[i] + more));
    }

    /** The calls that have ended since this was last asked. */
    List<Outcome> take() {
        List<Outcome> taken = new ArrayList<>();
        for (Outcome next = outcomes.poll(); next != null; next = outcomes.poll()) {
            taken.add(next);
        }
        return taken;
    }

    void stop() throws InterruptedException {
        stopped = true;
        threads.shutdown();
        assertThat(threads.awaitTermination(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .as("every call ended")
                .isTrue();
    }

    @Override
    public void close() {
        stopped = true;
        threads.shutdownNow();
    }
}
