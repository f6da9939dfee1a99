package dev.rideout;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/**
 * Time, timers and background threads. Rideout reaches them in no other way, so a virtual clock can stand in.
 *
 * <pre>{@code
 * Dependency.builder("payments", policy).clock(new VirtualClock()).build();
 * }</pre>
 */
public interface Clock {
    /** Real time. Its threads are daemons, and end when idle. */
    static Clock system() {
        return SystemClock.INSTANCE;
    }

    /** Monotonic time. Only differences have a meaning. */
    long nanoTime();

    /** Wall time, for stamping events. */
    Instant now();

    /** Waits. An interrupted thread throws even if the duration is zero. */
    void sleep(Duration duration) throws InterruptedException;

    /** Waits for a future that a timer or another thread will complete. */
    <T> T await(CompletableFuture<T> future) throws InterruptedException, ExecutionException;

    /** Runs a task after a delay. It shares a thread with all other timers, so it must not block. */
    Task schedule(Duration delay, Runnable task);

    /** Starts a task that may block, without holding up the caller, a timer or another such task. */
    Task execute(Runnable task);

    /** Work handed to a clock. */
    interface Task {
        /** Keeps the task from starting. One given to {@link Clock#execute} is interrupted if it is running. */
        void cancel();
    }
}
