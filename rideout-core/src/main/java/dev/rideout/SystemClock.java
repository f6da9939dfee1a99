package dev.rideout;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.LoggerFactory;

/** One timer thread, and as many workers as there are tasks that block. */
final class SystemClock implements Clock {
    static final SystemClock INSTANCE = new SystemClock();

    private static final long IDLE_SECONDS = 2;
    private static final long DECOY_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, daemons("rideout-timer"));
    private final ThreadPoolExecutor workers = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, IDLE_SECONDS, TimeUnit.SECONDS, new SynchronousQueue<>(), daemons("rideout-worker"));
    private final AtomicBoolean decoySet = new AtomicBoolean();

    private SystemClock() {
        timer.setRemoveOnCancelPolicy(true);
        timer.setKeepAliveTime(IDLE_SECONDS, TimeUnit.SECONDS);
        timer.allowCoreThreadTimeOut(true);
    }

    @Override
    public long nanoTime() {
        return System.nanoTime();
    }

    @Override
    public Instant now() {
        return Instant.now();
    }

    @Override
    public void sleep(Duration duration) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        TimeUnit.NANOSECONDS.sleep(duration.toNanos());
    }

    @Override
    public <T> T await(CompletableFuture<T> future) throws InterruptedException, ExecutionException {
        return future.get();
    }

    @Override
    public Task schedule(Duration delay, Runnable task) {
        // A task that is the next one due wakes the timer's thread, and most are timeouts that are cancelled at once.
        // With a decoy due before them, that is four times a second and not once a call.
        if (delay.toNanos() > DECOY_NANOS && !decoySet.get() && decoySet.compareAndSet(false, true)) {
            var unused = timer.schedule(() -> decoySet.set(false), DECOY_NANOS, TimeUnit.NANOSECONDS);
        }
        Future<?> future = timer.schedule(reporting(task), delay.toNanos(), TimeUnit.NANOSECONDS);
        return () -> future.cancel(false);
    }

    @Override
    public Task execute(Runnable task) {
        Future<?> future = workers.submit(reporting(task));
        return () -> future.cancel(true);
    }

    /** Nobody reads these futures, so a failure would otherwise vanish. */
    private static Runnable reporting(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                LoggerFactory.getLogger("dev.rideout")
                        .error("A background task failed with {}", e.getClass().getName());
            }
        };
    }

    private static ThreadFactory daemons(String name) {
        return task -> {
            // A shared thread must not inherit the thread-locals of whichever caller happened to start it.
            Thread thread = new Thread(null, task, name, 0, false);
            thread.setDaemon(true);
            return thread;
        };
    }
}
