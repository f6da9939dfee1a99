package dev.rideout.outbox.engine;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.outbox.Outcome;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts a {@link KeyedQueue}'s attempts as the circuit allows, and takes in what became of them. Its lock guards the queue and
 * whatever its owner keeps beside that, and is never held across I/O.
 *
 * <pre>{@code
 * Dispatcher<Record> dispatcher = new Dispatcher<>(queue, gate, owner);
 * dispatcher.start();
 * dispatcher.change(() -> queue.add(record, record.key(), History.NONE, Duration.ZERO, dispatcher.now()));
 * }</pre>
 */
public final class Dispatcher<T extends Work> {
    private static final Logger LOG = LoggerFactory.getLogger("dev.rideout.outbox");

    /** Taken under one lock, so that this thread and the destination's seldom meet at it. */
    private static final int BURST = 64;

    private static final Duration ASK_AGAIN = Duration.ofSeconds(1);

    /** Whoever fills the queue, and stores or acknowledges what comes of it. */
    public interface Owner<T extends Work> {
        /** Makes one attempt, without waiting for it. One thread makes all calls, outside the lock. */
        CompletionStage<Outcome> send(T work, int attempt);

        /** Under the lock: whether another attempt may start. Call {@link Dispatcher#change} when that becomes true. */
        default boolean hasRoom(long now) {
            return true;
        }

        /** Under the lock, on any thread: an attempt has ended. It may change the queue, and must not block. */
        void ended(KeyedQueue.Ending<T> ending, long now);
    }

    private final KeyedQueue<T> queue;
    private final Gate gate;
    private final Owner<T> owner;
    private final StallAlerts stalls;
    private final long origin;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition idle = lock.newCondition();
    private volatile Runnable wake = () -> {};
    private volatile boolean stopping;
    private boolean abandoned;

    /** Whether the last outcome was a delivery. After any other, attempts start one by one, so that the next can stop them. */
    private boolean flowing;

    /** A request to the circuit that hasn't been answered. Only {@link #step} uses it. */
    private @Nullable CompletableFuture<Permit> admission;

    /** The gate has the clock, the circuit and the listeners. Its owner closes it. */
    public Dispatcher(KeyedQueue<T> queue, Gate gate, Owner<T> owner) {
        this.queue = queue;
        this.gate = gate;
        this.owner = owner;
        this.stalls = new StallAlerts(gate);
        this.origin = gate.clock().nanoTime();
        gate.addListener(event -> {
            if (event instanceof Event.StateChanged || event instanceof Event.Forced) {
                wake.run();
            }
        });
    }

    /** The time to give the queue. */
    public long now() {
        return gate.clock().nanoTime() - origin;
    }

    /** Reads under the lock. */
    public <R extends @Nullable Object> R get(Supplier<R> reading) {
        lock.lock();
        try {
            return reading.get();
        } finally {
            lock.unlock();
        }
    }

    /** Makes a change under the lock, and looks again at what may start. */
    public void change(Runnable change) {
        lock.lock();
        try {
            change.run();
        } finally {
            lock.unlock();
        }
        wake.run();
    }

    /** Takes its steps on a thread of its own, until it is stopped. */
    public void start() {
        Wakeup wakeup = new Wakeup();
        onChange(wakeup::signal);
        Thread thread = new Thread(() -> run(wakeup), "rideout-" + gate.name() + "-dispatcher");
        thread.setDaemon(true);
        thread.start();
    }

    private void run(Wakeup wakeup) {
        while (!stopping) {
            try {
                wakeup.await(stepOrWait());
            } catch (InterruptedException e) {
                // A destination may have set the flag. Only a stop ends this thread, or nothing would be delivered.
            }
        }
        var unused = step();
    }

    /** A thread that died, as for a moment's lack of memory, would leave an owner that looks alive and delivers nothing. */
    private long stepOrWait() throws InterruptedException {
        try {
            return step();
        } catch (RuntimeException | Error e) {
            LOG.warn("{} failed to start an attempt with {}. It keeps trying.", gate.name(), Causes.describe(e));
            TimeUnit.NANOSECONDS.sleep(ASK_AGAIN.toNanos());
            return 0;
        }
    }

    /** In place of {@link #start}: this is told whenever a {@link #step} may be due early. */
    public void onChange(Runnable listener) {
        wake = listener;
    }

    /** Starts what may start. Returns the nanoseconds until the next step, or {@link Long#MAX_VALUE}. */
    public long step() {
        boolean ramping = gate.state() != CircuitState.CLOSED;
        long wait = get(() -> {
            long now = now();
            return stopping || !owner.hasRoom(now) ? Long.MAX_VALUE : queue.untilReady(ramping, now);
        });
        if (wait > 0) {
            withdraw();
            return wait;
        }
        Permit shared = admission == null ? gate.pass(gate.clock().nanoTime()) : null;
        Permit permit = shared != null ? shared : ownPermit();
        if (permit == null) {
            return ASK_AGAIN.toNanos();
        }
        List<KeyedQueue.Attempt<T>> burst = get(() -> take(shared != null && flowing ? BURST : 1, ramping));
        if (burst.isEmpty()) {
            permit.release();
        }
        burst.forEach(attempt -> send(attempt, permit));
        return 0;
    }

    private @Nullable Permit ownPermit() {
        CompletableFuture<Permit> asked = admission;
        if (asked == null) {
            if (gate.state() == CircuitState.OPEN) {
                return null;
            }
            asked = gate.admit(Deadline.after(gate.clock(), gate.policy().deadline()));
            admission = asked;
            var unused = asked.thenRun(() -> wake.run());
        }
        if (!asked.isDone()) {
            return null;
        }
        admission = null;
        return asked.isCompletedExceptionally() ? null : asked.join();
    }

    private void withdraw() {
        CompletableFuture<Permit> asked = admission;
        admission = null;
        if (asked != null && !asked.cancel(false) && !asked.isCompletedExceptionally()) {
            asked.join().release();
        }
    }

    private List<KeyedQueue.Attempt<T>> take(int most, boolean ramping) {
        List<KeyedQueue.Attempt<T>> burst = new ArrayList<>();
        long now = now();
        while (burst.size() < most && !stopping && owner.hasRoom(now)) {
            KeyedQueue.Attempt<T> attempt = queue.take(ramping, now);
            if (attempt == null) {
                break;
            }
            burst.add(attempt);
        }
        return burst;
    }

    private void send(KeyedQueue.Attempt<T> attempt, Permit permit) {
        CompletionStage<Outcome> sent;
        try {
            sent = Objects.requireNonNull(owner.send(attempt.work(), attempt.number()));
        } catch (RuntimeException | Error e) {
            sent = CompletableFuture.failedFuture(e);
        }
        var unused = sent.whenComplete((outcome, failure) -> end(
                attempt,
                permit,
                outcome != null
                        ? outcome
                        : Outcome.of(failure != null ? failure : new NullPointerException("The outcome was null"))));
    }

    private void end(KeyedQueue.Attempt<T> attempt, Permit permit, Outcome outcome) {
        // Closing the destination makes attempts fail, through no fault of theirs.
        Culprit culprit = get(() -> abandoned ? Culprit.UNKNOWN : decide(attempt, outcome));
        culprit.report(permit, outcome);
        wake.run();
    }

    private Culprit decide(KeyedQueue.Attempt<T> attempt, Outcome outcome) {
        long now = now();
        KeyedQueue.Ending<T> ending = queue.end(attempt, outcome, now);
        flowing = outcome instanceof Outcome.Delivered;
        stalls.decided(attempt.work().id(), ending.culprit(), ending.decision(), now);
        if (ending.decision() instanceof Decision.Retry retry) {
            gate.emit(new Event.Retrying(
                    gate.name(),
                    gate.now(),
                    attempt.number(),
                    retry.after(),
                    retry.failure().error()));
        }
        owner.ended(ending, now);
        if (stopping && queue.running() == 0) {
            idle.signalAll();
        }
        return ending.culprit();
    }

    /** Starts no more attempts, and returns at once. */
    public void stop() {
        change(() -> stopping = true);
    }

    public boolean isStopping() {
        return stopping;
    }

    /** Stops, and waits a while for the attempts under way. What comes of them afterwards is ignored. */
    public void finish(Duration patience) {
        stop();
        lock.lock();
        try {
            for (long left = patience.toNanos(); queue.running() > 0 && left > 0; ) {
                left = idle.awaitNanos(left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            abandoned = true;
            lock.unlock();
        }
    }

    /** Under the lock: whether it has stopped, and no more outcomes will be reported. */
    public boolean isOver() {
        return abandoned || (stopping && queue.running() == 0);
    }
}
