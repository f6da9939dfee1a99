package dev.rideout.outbox.relay;

import java.time.Duration;

/** How long a single run waits for work that stands still. */
public final class Patience {
    public static final Duration LIMIT = Duration.ofSeconds(10);

    private volatile long renewed = System.nanoTime();

    public void renew() {
        renewed = System.nanoTime();
    }

    public boolean isOver() {
        return isOver(Duration.ZERO);
    }

    boolean isOver(Duration extra) {
        return System.nanoTime() - renewed > extra.toNanos() + LIMIT.toNanos();
    }
}
