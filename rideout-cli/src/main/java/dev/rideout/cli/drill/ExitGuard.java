package dev.rideout.cli.drill;

import java.io.PrintWriter;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Turns Ctrl-C or SIGTERM into a request to stop, and keeps the JVM up until this guard is closed. The drill then
 * cleans up on its own thread, by the same code as at a normal end. It is asked, not interrupted, because an interrupt
 * could land in the clean-up itself.
 */
final class ExitGuard implements AutoCloseable {
    private static final long GRACE_SECONDS = 60;

    private final CountDownLatch closed = new CountDownLatch(1);
    private final Thread hook = new Thread(this::holdExit, "drill-exit");
    private final PrintWriter progress;
    private volatile boolean exiting;

    ExitGuard(PrintWriter progress) {
        this.progress = progress;
        Runtime.getRuntime().addShutdownHook(hook);
    }

    boolean isExiting() {
        return exiting;
    }

    private void holdExit() {
        exiting = true;
        progress.println("Interrupted: cleaning up.");
        try {
            if (!closed.await(GRACE_SECONDS, TimeUnit.SECONDS)) {
                progress.println("rideout: The clean-up did not finish in " + GRACE_SECONDS + "s.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        closed.countDown();
        try {
            Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException alreadyRunning) {
            // It has just been released.
        }
    }
}
