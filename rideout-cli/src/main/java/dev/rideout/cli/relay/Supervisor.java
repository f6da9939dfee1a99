package dev.rideout.cli.relay;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.ToIntFunction;

/**
 * Keeps the command's thread free to stop: whatever may block runs on another. A stop is asked for by SIGTERM, by Ctrl-C
 * or by interrupting the command's thread.
 */
final class Supervisor {
    static final Duration FOR_EVER = Duration.ofNanos(Long.MAX_VALUE);

    private final CompletableFuture<Boolean> stop = new CompletableFuture<>();

    /** Work under way on a thread that doesn't keep the process alive. */
    record Task<T>(Thread thread, CompletableFuture<T> result) {
        static <T> Task<T> start(String name, Callable<T> work) {
            var result = new CompletableFuture<T>();
            var thread = new Thread(
                    () -> {
                        try {
                            result.complete(work.call());
                        } catch (Exception | Error e) {
                            result.completeExceptionally(e);
                        }
                    },
                    "rideout-" + name);
            thread.setDaemon(true);
            thread.start();
            return new Task<>(thread, result);
        }

        /** The result of work that has ended, or what it threw. */
        T get() {
            try {
                return result.join();
            } catch (CompletionException e) {
                throw e.getCause() instanceof RuntimeException cause ? cause : e;
            }
        }
    }

    private Supervisor() {}

    /** Returns the command's exit code. After a signal, ends the process with it. */
    static int run(ToIntFunction<Supervisor> command) {
        var supervisor = new Supervisor();
        var exit = new CompletableFuture<Integer>();
        var hook = new Thread(() -> {
            supervisor.stop.complete(true);
            // Left to itself, the JVM would exit with 128 plus the signal's number.
            Runtime.getRuntime().halt(exit.join());
        });
        Runtime.getRuntime().addShutdownHook(hook);
        int code = 2;
        try {
            code = command.applyAsInt(supervisor);
            return code;
        } finally {
            supervisor.stop.complete(true);
            exit.complete(code);
            try {
                Runtime.getRuntime().removeShutdownHook(hook);
            } catch (IllegalStateException shuttingDown) {
                // The hook is running, and has the code.
            }
        }
    }

    boolean isStopping() {
        return stop.isDone();
    }

    /** Returns true as soon as a stop is asked for, or false when the time is up. */
    boolean awaitStop(Duration limit) {
        return finish(stop, limit) || isStopping();
    }

    /** Waits until one of the futures is done, a stop is asked for, or the time is up. */
    void await(Duration limit, CompletableFuture<?>... futures) {
        finish(CompletableFuture.anyOf(stop, CompletableFuture.anyOf(futures)), limit);
    }

    /** Waits even after a stop, and returns whether the future is done. */
    boolean finish(CompletableFuture<?> future, Duration limit) {
        try {
            future.get(limit.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            stop.complete(true);
        } catch (ExecutionException | TimeoutException e) {
            return future.isDone();
        }
        return future.isDone();
    }
}
