package dev.rideout.outbox.relay;

import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** When to look at a table next: often while there is work, less and less often without, and at once on a commit. */
public final class Poll {
    private static final long AFTER_ADD = Duration.ofMillis(1).toNanos();
    private static final long AFTER_WORK = Duration.ofMillis(8).toNanos();

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final long longest;
    private long interval = AFTER_WORK;
    private boolean called;
    private boolean resting;

    public Poll(Duration longest) {
        this.longest = longest.toNanos();
    }

    /** Something has been committed. */
    public void now() {
        change(true, AFTER_WORK);
    }

    /** Something has been added, on a connection that won't tell of its commit. */
    public void soon() {
        change(false, AFTER_ADD);
    }

    /** The last look found work. */
    public void found() {
        change(false, AFTER_WORK);
    }

    /** While it rests, there is no look but those called for by {@link #now}. */
    void rest(boolean rest) {
        lock.lock();
        try {
            if (resting && !rest) {
                changed.signal();
            }
            resting = rest;
        } finally {
            lock.unlock();
        }
    }

    /** Waits for the next look, and returns whether it was called for. */
    public boolean await() throws InterruptedException {
        lock.lock();
        try {
            long began = System.nanoTime();
            while (!called) {
                long left = resting ? Long.MAX_VALUE : began + Math.min(interval, longest) - System.nanoTime();
                if (left <= 0) {
                    break;
                }
                changed.awaitNanos(left);
            }
            boolean wasCalled = called;
            called = false;
            interval = Math.min(longest, 2 * interval);
            return wasCalled;
        } finally {
            lock.unlock();
        }
    }

    private void change(boolean call, long atMost) {
        lock.lock();
        try {
            if (call || atMost < interval) {
                called |= call;
                interval = Math.min(interval, atMost);
                changed.signal();
            }
        } finally {
            lock.unlock();
        }
    }
}
