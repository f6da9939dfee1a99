package dev.rideout.outbox.job;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outcome;
import dev.rideout.spi.Permit;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One attempt at a job, from its claim until its result is stored. */
final class Run {
    final Crew crew;
    final Claimed job;
    final Optional<Delivery> delivery;
    final Permit permit;

    /** Only the foreman's thread uses this. */
    boolean started;

    volatile @Nullable Outcome outcome;

    private @Nullable Thread thread;
    private boolean revoked;

    Run(Crew crew, Claims.Taken taken, Permit permit) {
        this.crew = crew;
        this.permit = permit;
        job = taken.job();
        delivery = taken.delivery();
    }

    void perform(Handler handler, Delivery given) throws Exception {
        synchronized (this) {
            if (revoked) {
                throw new InterruptedException();
            }
            thread = Thread.currentThread();
        }
        try {
            handler.handle(given);
        } finally {
            synchronized (this) {
                thread = null;
            }
        }
    }

    /** The job is no longer this relay's. Its handler is interrupted, and whatever it returns is ignored. */
    synchronized void revoke() {
        revoked = true;
        if (thread != null) {
            thread.interrupt();
        }
    }

    synchronized boolean isPerforming() {
        return thread != null;
    }

    synchronized boolean isRevoked() {
        return revoked;
    }
}
