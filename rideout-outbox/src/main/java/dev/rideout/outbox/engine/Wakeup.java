package dev.rideout.outbox.engine;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Lets one thread sleep between its steps. A signal that comes before the sleep isn't lost. */
public final class Wakeup {
    private final Semaphore signals = new Semaphore(0);

    public void signal() {
        if (signals.availablePermits() == 0) {
            signals.release();
        }
    }

    /** Returns after a signal, or after that many nanoseconds. */
    public void await(long nanos) throws InterruptedException {
        if (nanos > 0 && signals.tryAcquire(nanos, TimeUnit.NANOSECONDS)) {
            signals.drainPermits();
        }
    }
}
