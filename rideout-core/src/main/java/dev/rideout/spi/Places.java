package dev.rideout.spi;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * A bulkhead's free places, spread over stripes so that threads don't fight over one counter. A thread returns a place
 * to its own stripe and looks there first. The limit is exact: no caller is refused while a place stays free.
 */
final class Places {
    private static final int STRIPES = 8;

    /** Keeps each stripe on a cache line of its own. */
    private static final int SPACING = 16;

    /** A stripe has its free places in the low half, and counts those ever returned to it in the high half. */
    private static final long RETURNED = (1L << Integer.SIZE) + 1;

    private final AtomicLongArray stripes = new AtomicLongArray((STRIPES + 1) * SPACING);

    Places(int free) {
        stripes.set(index(0), free);
    }

    /** @param home any number that a thread keeps to, and that others are unlikely to share */
    boolean take(int home) {
        // A place can move behind a search. Two that find nothing, with nothing returned in between, have missed none.
        for (long before = -1; ; ) {
            long returns = 0;
            for (int step = 0; step < STRIPES; step++) {
                int index = index(home + step);
                long stripe = stripes.get(index);
                for (; (int) stripe > 0; stripe = stripes.get(index)) {
                    if (stripes.compareAndSet(index, stripe, stripe - 1)) {
                        return true;
                    }
                }
                returns += stripe >>> Integer.SIZE;
            }
            if (returns == before) {
                return false;
            }
            before = returns;
        }
    }

    void giveBack(int home) {
        stripes.getAndAdd(index(home), RETURNED);
    }

    private static int index(int stripe) {
        return ((stripe & (STRIPES - 1)) + 1) * SPACING;
    }
}
