package dev.rideout.spi;

import java.util.concurrent.locks.ReentrantLock;

/**
 * Keeps retries to a share of calls. The balance starts at a reserve of ten, and never exceeds that plus what the last
 * ten seconds earned, so a long calm can't pay for a storm.
 *
 * <pre>{@code
 * budget.earn(clock.nanoTime());                  // for each call
 * if (budget.trySpend(clock.nanoTime())) retry();
 * }</pre>
 */
public final class Budget {
    /** Whole numbers, because ten times 0.1 falls short of 1 in floating point. */
    private static final long RETRY = 1_000_000;

    private static final long RESERVE = 10 * RETRY;

    private final ReentrantLock lock = new ReentrantLock();
    private final long perCall;
    private final Tally calls;
    private long credited;
    private long balance = RESERVE;

    /** A budget in which each call earns {@code share} of a retry. */
    public Budget(double share, long now) {
        perCall = Math.round(share * RETRY);
        calls = new Tally(now);
    }

    /** Counts a call. Takes no lock. */
    public void earn(long now) {
        calls.advance(now);
        calls.add();
    }

    /** Pays for one retry, if the balance allows. */
    public boolean trySpend(long now) {
        lock.lock();
        try {
            long total = calls.total();
            long earned = (long) Math.min(Long.MAX_VALUE / 2.0, (double) (total - credited) * perCall);
            credited = total;
            balance = Math.min(balance + earned, RESERVE + calls.recent(now) * perCall);
            if (balance < RETRY) {
                return false;
            }
            balance -= RETRY;
            return true;
        } finally {
            lock.unlock();
        }
    }
}
