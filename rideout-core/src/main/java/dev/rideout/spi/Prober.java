package dev.rideout.spi;

import dev.rideout.Clock;
import java.time.Duration;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs one probe at a time, and gives up on one that hangs. The owner holds the monitor, as do the callbacks. */
final class Prober {
    /** A probe that ignores interrupts keeps its thread, so their number has a bound. */
    private static final int MOST_THREADS = 32;

    private final Probe probe;
    private final Duration timeout;
    private final Clock clock;
    private final Monitor monitor;
    private final Runnable onUp;
    private final Consumer<Throwable> onDown;
    private int threads;
    /** Raised by {@link #stop}, which disowns every probe begun before it. */
    private long epoch;

    private @Nullable Run current;

    Prober(Probe probe, Duration timeout, Clock clock, Monitor monitor, Runnable onUp, Consumer<Throwable> onDown) {
        this.probe = probe;
        this.timeout = timeout;
        this.clock = clock;
        this.monitor = monitor;
        this.onUp = onUp;
        this.onDown = onDown;
    }

    void probeAfter(Duration wait, Runnable onStart) {
        Run run = new Run();
        current = run;
        run.timer = clock.schedule(wait, () -> monitor.run(() -> run.start(onStart)));
    }

    void stop() {
        epoch++;
        if (current != null) {
            current.abandon();
        }
    }

    private final class Run {
        private final long bornIn = epoch;
        private boolean over;
        private Clock.Task timer = () -> {};
        private Clock.Task work = () -> {};

        void start(Runnable onStart) {
            if (over) {
                return;
            }
            onStart.run();
            timer = clock.schedule(timeout, () -> monitor.run(this::expire));
            if (threads < MOST_THREADS) {
                work = clock.execute(this::check);
            }
        }

        void abandon() {
            over = true;
            timer.cancel();
            work.cancel();
        }

        private void expire() {
            if (!over) {
                abandon();
                onDown.accept(new TimeoutException());
            }
        }

        private void check() {
            monitor.run(() -> threads++);
            try {
                probe.check();
                monitor.run(() -> finish(null));
            } catch (Exception | Error e) {
                monitor.run(() -> finish(e));
            }
        }

        private void finish(@Nullable Throwable failure) {
            threads--;
            boolean expired = over;
            // This thread goes on to wake the waiters, and must not be interrupted for it.
            work = () -> {};
            abandon();
            if (failure == null && bornIn == epoch) {
                // A late success counts too, or a server slower than the timeout would never be seen to return.
                onUp.run();
            } else if (failure != null && !expired) {
                onDown.accept(failure);
            }
        }
    }
}
