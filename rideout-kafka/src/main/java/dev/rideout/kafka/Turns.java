package dev.rideout.kafka;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * Keeps two records of one key from being handled at once, as a retry or replay could be beside the key's next record,
 * or a handler that has outlived its partition's revocation. It is fair, so that a busy key doesn't starve its retry.
 */
final class Turns {
    private static final long SLICE_MILLIS = 50;

    private record Line(Semaphore turn, int length) {}

    private final Map<String, Line> lines = new ConcurrentHashMap<>();

    /** Returns false, without the turn, once it is no longer wanted. */
    boolean take(String key, BooleanSupplier wanted) throws InterruptedException {
        Line line = lines.merge(
                key, new Line(new Semaphore(1, true), 1), (old, unused) -> new Line(old.turn(), old.length() + 1));
        boolean taken = false;
        try {
            while (!taken && wanted.getAsBoolean()) {
                taken = line.turn().tryAcquire(SLICE_MILLIS, TimeUnit.MILLISECONDS);
            }
            return taken;
        } finally {
            if (!taken) {
                leave(key);
            }
        }
    }

    void give(String key) {
        Objects.requireNonNull(lines.get(key)).turn().release();
        leave(key);
    }

    private void leave(String key) {
        lines.computeIfPresent(
                key, (unused, line) -> line.length() == 1 ? null : new Line(line.turn(), line.length() - 1));
    }
}
