package dev.rideout.storm;

import dev.rideout.testkit.clock.VirtualClock;
import java.net.ConnectException;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;

/** One worker behind a FIFO queue. It never learns that a client has given up, so it serves dead requests too. */
final class Service {
    static final int WARM_CAPACITY = 300;

    /** Capacity grows evenly with the requests served since the start. One more than {@code flood} queued is a crash. */
    record Model(int firstCapacity, int warmAfter, int flood, Duration restart) {
        static final Model WARM = new Model(WARM_CAPACITY, 1, Integer.MAX_VALUE, Duration.ZERO);
        static final Model COLD = new Model(30, 1500, 200, Duration.ofSeconds(3));
    }

    private final VirtualClock clock;
    private final Model model;
    private final Queue<CompletableFuture<String>> queue = new ArrayDeque<>();
    private long stalledUntil;
    private long downUntil;
    private int served;
    int crashes;

    Service(VirtualClock clock, Model model) {
        this.clock = clock;
        this.model = model;
    }

    int queued() {
        return queue.size();
    }

    void stall(Duration length) {
        stalledUntil = clock.nanoTime() + length.toNanos();
    }

    CompletableFuture<String> request() {
        if (clock.nanoTime() < downUntil) {
            return CompletableFuture.failedFuture(new ConnectException());
        }
        var reply = new CompletableFuture<String>();
        queue.add(reply);
        if (queue.size() > model.flood()) {
            crash();
        } else if (queue.size() == 1) {
            work();
        }
        return reply;
    }

    private void work() {
        double warmth = Math.min(1, (double) served / model.warmAfter());
        double capacity = model.firstCapacity() + warmth * (WARM_CAPACITY - model.firstCapacity());
        long takes = Math.max(0, stalledUntil - clock.nanoTime()) + Math.round(1e9 / capacity);
        int life = crashes;
        clock.schedule(Duration.ofNanos(takes), () -> {
            if (life == crashes) {
                served++;
                CompletableFuture<String> reply = queue.remove();
                if (!queue.isEmpty()) {
                    work();
                }
                reply.complete("ok");
            }
        });
    }

    private void crash() {
        crashes++;
        served = 0;
        downUntil = clock.nanoTime() + model.restart().toNanos();
        var lost = List.copyOf(queue);
        queue.clear();
        lost.forEach(reply -> reply.completeExceptionally(new SocketException()));
    }
}
