package dev.rideout.cli.drill.outbox;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** The drill's waits. Each has a limit, and ends with a {@link CancellationException} on Ctrl-C. */
record Waits(BooleanSupplier cancelled) {
    private static final Duration PATIENCE = Duration.ofSeconds(90);
    private static final Duration STEP = Duration.ofMillis(10);

    /** The drill can't go on. What has happened so far can still be audited. */
    static final class Stall extends RuntimeException {
        Stall(String message) {
            super(message);
        }
    }

    static Duration since(long nanoTime) {
        return Duration.ofNanos(System.nanoTime() - nanoTime);
    }

    void until(String goal, BooleanSupplier condition) {
        long began = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (since(began).compareTo(PATIENCE) > 0) {
                throw new Stall("The drill waited " + PATIENCE.toSeconds() + " s in vain for " + goal + ".");
            }
            pause(STEP);
        }
    }

    void pause(Duration length) {
        long began = System.nanoTime();
        do {
            if (cancelled.getAsBoolean() || Thread.currentThread().isInterrupted()) {
                throw new CancellationException();
            }
            LockSupport.parkNanos(STEP.toNanos());
        } while (since(began).compareTo(length) < 0);
    }

    /** For a call through Rideout's driver, which would wait out its deadline for a server that Ctrl-C has ended. */
    <T> T forResult(String goal, Callable<T> call) {
        var result = new CompletableFuture<T>();
        var thread = new Thread(
                () -> {
                    try {
                        result.complete(call.call());
                    } catch (Exception e) {
                        result.completeExceptionally(e);
                    }
                },
                "drill-call");
        thread.setDaemon(true);
        thread.start();
        until(goal, result::isDone);
        try {
            return result.join();
        } catch (CompletionException e) {
            throw new Stall("The drill could not get " + goal + ": " + e.getCause());
        }
    }
}
