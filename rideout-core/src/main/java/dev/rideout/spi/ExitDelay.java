package dev.rideout.spi;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Holds up the JVM's exit for a moment, while work on a daemon thread is unfinished. It leaves no hook behind. */
final class ExitDelay {
    /** Hooks run side by side, so this bounds all delays together. */
    private static final Duration LONGEST = Duration.ofSeconds(5);

    private final CountDownLatch finished = new CountDownLatch(1);
    private final Thread hook = new Thread(null, this::await, "rideout-exit", 0, false);

    private ExitDelay() {}

    static ExitDelay begin() {
        ExitDelay delay = new ExitDelay();
        unlessTooLate(() -> Runtime.getRuntime().addShutdownHook(delay.hook));
        return delay;
    }

    void end() {
        finished.countDown();
        unlessTooLate(() -> Runtime.getRuntime().removeShutdownHook(hook));
    }

    private void await() {
        try {
            var unused = finished.await(LONGEST.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void unlessTooLate(Runnable change) {
        try {
            change.run();
        } catch (IllegalStateException | SecurityException e) {
            // The exit has begun, or hooks are forbidden. The work goes on for as long as the JVM does.
        }
    }
}
