package dev.rideout.testkit.clock;

import dev.rideout.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A clock that moves only when told to. Timers, probes and listeners all run on the thread that moves it, in order of
 * time and then of submission, so a run can be repeated exactly.
 *
 * <pre>{@code
 * VirtualClock clock = new VirtualClock();
 * Dependency payments = Dependency.builder("payments", policy).clock(clock).build();
 * CompletableFuture<Receipt> receipt = payments.callIdempotentAsync(client::fetch);
 * clock.advance(Duration.ofMinutes(1));
 * }</pre>
 *
 * <p>Any thread may read it or give it tasks, but only one may move it. Sleeping and awaiting move it too, so a
 * blocking call needs no second thread. A task that sleeps runs later tasks meanwhile, and holds up whoever moved the
 * clock until it wakes or is cancelled: model concurrent callers with async calls.
 */
public final class VirtualClock implements Clock {
    private static final Duration LONGEST_AWAIT = Duration.ofDays(1);

    private final Instant origin;
    private final ReentrantLock lock = new ReentrantLock();
    private final Agenda<Entry> agenda = new Agenda<>();
    private volatile long nanos;
    private @Nullable Entry running;

    /** Starts at midnight UTC on 1 January 2000. */
    public VirtualClock() {
        this(Instant.parse("2000-01-01T00:00:00Z"));
    }

    /** Starts at the given wall time. */
    public VirtualClock(Instant origin) {
        this.origin = origin;
    }

    /** How far the clock has moved. */
    public Duration elapsed() {
        return Duration.ofNanos(nanos);
    }

    /** How many tasks have yet to run. */
    public int pending() {
        lock.lock();
        try {
            return agenda.size();
        } finally {
            lock.unlock();
        }
    }

    /** Moves the clock, and runs each task on the way at its own time. A task's exception comes out of here. */
    public void advance(Duration duration) {
        if (duration.isNegative()) {
            throw new IllegalArgumentException("A clock can't go back, but was asked to advance by " + duration);
        }
        runUntil(after(duration), () -> false);
    }

    /** Runs what is due without moving the clock. Listeners have then heard all that has happened. */
    public void runDue() {
        advance(Duration.ZERO);
    }

    @Override
    public long nanoTime() {
        return nanos;
    }

    @Override
    public Instant now() {
        return origin.plusNanos(nanos);
    }

    @Override
    public void sleep(Duration duration) throws InterruptedException {
        runUntil(after(duration), this::interrupted);
        throwIfInterrupted();
    }

    /**
     * Moves the clock until the future is done.
     *
     * @throws IllegalStateException if it is still pending after a virtual day, where real code would have hung
     */
    @Override
    public <T> T await(CompletableFuture<T> future) throws InterruptedException, ExecutionException {
        runUntil(after(LONGEST_AWAIT), () -> future.isDone() || interrupted());
        if (!future.isDone()) {
            throwIfInterrupted();
            throw new IllegalStateException("No task on the virtual clock completed the future within a day");
        }
        return future.get();
    }

    @Override
    public Task schedule(Duration delay, Runnable task) {
        return add(after(delay), task, false);
    }

    @Override
    public Task execute(Runnable task) {
        return add(nanos, task, true);
    }

    private Entry add(long at, Runnable task, boolean interruptible) {
        lock.lock();
        try {
            Entry entry = new Entry(at, task, interruptible);
            agenda.add(entry);
            return entry;
        } finally {
            lock.unlock();
        }
    }

    private long after(Duration delay) {
        return Math.addExact(nanos, Math.max(0, delay.toNanos()));
    }

    private void runUntil(long end, BooleanSupplier done) {
        while (!done.getAsBoolean()) {
            Entry next = takeDue(end);
            nanos = Math.max(nanos, next == null ? end : next.at);
            if (next == null) {
                return;
            }
            Entry suspended = running;
            running = next;
            try {
                next.task.run();
            } finally {
                running = suspended;
            }
        }
    }

    private @Nullable Entry takeDue(long end) {
        lock.lock();
        try {
            return agenda.takeDue(end);
        } finally {
            lock.unlock();
        }
    }

    /** Tasks share a thread, so each has an interrupt flag of its own. */
    private boolean interrupted() {
        return Thread.currentThread().isInterrupted() || (running != null && running.interrupted);
    }

    private void throwIfInterrupted() throws InterruptedException {
        if (running != null && running.interrupted) {
            running.interrupted = false;
            throw new InterruptedException();
        }
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }

    private final class Entry extends Agenda.Item implements Task {
        final Runnable task;
        private final boolean interruptible;
        volatile boolean interrupted;

        Entry(long at, Runnable task, boolean interruptible) {
            super(at);
            this.task = task;
            this.interruptible = interruptible;
        }

        @Override
        public void cancel() {
            lock.lock();
            try {
                agenda.remove(this);
                interrupted = interruptible;
            } finally {
                lock.unlock();
            }
        }
    }
}
