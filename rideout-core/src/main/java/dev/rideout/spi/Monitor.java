package dev.rideout.spi;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** A lock that puts off work until it is released. Completing a future runs other people's code, so that goes here. */
final class Monitor {
    private final ReentrantLock lock = new ReentrantLock();
    private final Queue<Runnable> deferred = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean draining = new AtomicBoolean();

    void run(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            unlock();
        }
    }

    <T> T get(Supplier<T> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            unlock();
        }
    }

    void afterUnlock(Runnable action) {
        deferred.add(action);
    }

    /** One thread drains at a time, so a chain of waiters that each wake the next is a loop and not a recursion. */
    private void unlock() {
        lock.unlock();
        while (!lock.isHeldByCurrentThread() && !deferred.isEmpty() && draining.compareAndSet(false, true)) {
            try {
                for (Runnable action = deferred.poll(); action != null; action = deferred.poll()) {
                    action.run();
                }
            } finally {
                draining.set(false);
            }
        }
    }
}
