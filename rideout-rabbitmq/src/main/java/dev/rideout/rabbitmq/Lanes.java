package dev.rideout.rabbitmq;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Runs the turns of one lane one after another, and different lanes side by side. The lanes outlive connections, so a
 * redelivered message waits for the handler that its key had before.
 */
final class Lanes {
    interface Turn extends Runnable {
        /** Once false, it stays false. */
        boolean isWanted();
    }

    private final Map<String, Queue<Turn>> waiting = new HashMap<>();
    private final ExecutorService threads;

    Lanes(String name) {
        threads = Executors.newCachedThreadPool(work -> {
            Thread thread = new Thread(work, name + "-lane");
            thread.setDaemon(true);
            return thread;
        });
    }

    synchronized void add(String lane, Turn turn) {
        if (threads.isShutdown() || !turn.isWanted()) {
            return;
        }
        Queue<Turn> queue = waiting.get(lane);
        if (queue == null) {
            threads.execute(() -> run(lane, turn));
            waiting.put(lane, new ArrayDeque<>());
        } else {
            queue.add(turn);
        }
    }

    /** Keeps a handler that outlasts many connections from collecting the deliveries of each. */
    synchronized void dropUnwanted() {
        waiting.values().forEach(queue -> queue.removeIf(turn -> !turn.isWanted()));
    }

    private void run(String lane, Turn first) {
        for (Turn turn = first; turn != null; turn = next(lane)) {
            turn.run();
        }
    }

    private synchronized @Nullable Turn next(String lane) {
        Queue<Turn> queue = waiting.get(lane);
        Turn turn = queue == null ? null : queue.poll();
        if (turn == null) {
            waiting.remove(lane);
        }
        return turn;
    }

    /** Takes no more turns, and waits for those that have begun. */
    void finish(Duration patience) throws InterruptedException {
        synchronized (this) {
            threads.shutdown();
        }
        threads.awaitTermination(TimeUnit.NANOSECONDS.convert(patience), TimeUnit.NANOSECONDS);
    }

    synchronized void interrupt() {
        threads.shutdownNow();
    }
}
