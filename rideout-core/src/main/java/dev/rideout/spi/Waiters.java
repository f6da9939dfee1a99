package dev.rideout.spi;

import dev.rideout.Clock;
import dev.rideout.DeadlineExceededException;
import dev.rideout.RejectedException;
import dev.rideout.ShedException;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Callers in line for a grant, oldest first, each until its deadline. The owner holds the monitor. */
final class Waiters<T> {
    private final String name;
    private final int most;
    private final Clock clock;
    private final Monitor monitor;
    private final Consumer<T> giveBack;
    private final Set<CompletableFuture<T>> line = new LinkedHashSet<>();
    private volatile int size;

    Waiters(String name, int most, Clock clock, Monitor monitor, Consumer<T> giveBack) {
        this.name = name;
        this.most = most;
        this.clock = clock;
        this.monitor = monitor;
        this.giveBack = giveBack;
    }

    /** Needs no lock. */
    int size() {
        return size;
    }

    boolean isFull() {
        return size >= most;
    }

    CompletableFuture<T> join(Deadline deadline) {
        if (isFull()) {
            return CompletableFuture.failedFuture(new ShedException(name));
        }
        if (deadline.passed()) {
            return CompletableFuture.failedFuture(new DeadlineExceededException(name));
        }
        CompletableFuture<T> waiter = new CompletableFuture<>();
        line.add(waiter);
        size = line.size();
        Clock.Task timer = clock.schedule(deadline.remaining(), () -> {
            monitor.run(() -> remove(waiter));
            waiter.completeExceptionally(new DeadlineExceededException(name));
        });
        var unused = waiter.whenComplete((grant, failure) -> {
            timer.cancel();
            if (failure != null) {
                monitor.run(() -> remove(waiter));
            }
        });
        return waiter;
    }

    /** The line must not be empty. If the oldest waiter turns out to have left, the grant is given back. */
    void grant(T grant) {
        CompletableFuture<T> waiter = line.iterator().next();
        remove(waiter);
        monitor.afterUnlock(() -> {
            if (!waiter.complete(grant)) {
                giveBack.accept(grant);
            }
        });
    }

    /** Sheds a waiter, unless it has left the line or is at its head. */
    @SuppressWarnings("CollectionUndefinedEquality") // A waiter is equal only to itself, as intended.
    boolean shedUnlessFirst(CompletableFuture<T> waiter) {
        if (!line.contains(waiter) || line.iterator().next() == waiter) {
            return false;
        }
        remove(waiter);
        monitor.afterUnlock(() -> waiter.completeExceptionally(new ShedException(name)));
        return true;
    }

    void failAll(Supplier<RejectedException> failure) {
        for (CompletableFuture<T> waiter : line) {
            monitor.afterUnlock(() -> waiter.completeExceptionally(failure.get()));
        }
        line.clear();
        size = 0;
    }

    /** Blocks for a waiter's turn, without the monitor. An interrupt withdraws it. */
    T await(CompletableFuture<T> waiter) throws InterruptedException {
        try {
            return clock.await(waiter);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RejectedException rejected ? rejected : new IllegalStateException(e);
        } catch (InterruptedException e) {
            if (!waiter.cancel(false) && !waiter.isCompletedExceptionally()) {
                giveBack.accept(waiter.join());
            }
            throw e;
        }
    }

    @SuppressWarnings("CollectionUndefinedEquality") // A waiter is equal only to itself, as intended.
    private void remove(CompletableFuture<T> waiter) {
        line.remove(waiter);
        size = line.size();
    }
}
