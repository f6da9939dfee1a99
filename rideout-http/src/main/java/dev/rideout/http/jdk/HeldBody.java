package dev.rideout.http.jdk;

import dev.rideout.Clock;
import java.net.http.HttpResponse.BodySubscriber;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Holds a response's body until it is known whether the caller gets it. It reads a little ahead, so that a short body
 * frees its connection and outlives it. Signals come from any thread, and one thread at a time acts on them.
 */
final class HeldBody<T> implements BodySubscriber<T>, Flow.Subscription {
    private static final long READ_AHEAD = 64 * 1024;
    private static final Duration LONGEST_DRAIN = Duration.ofMillis(100);

    private record Reader(BodySubscriber<?> subscriber, Consumer<Throwable> failed) {}

    private final Clock clock;
    private final Queue<List<ByteBuffer>> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger signals = new AtomicInteger();
    private final AtomicLong demand = new AtomicLong();
    private final AtomicLong received = new AtomicLong();
    private final CompletableFuture<Boolean> offTheWire = new CompletableFuture<>();
    private volatile Flow.@Nullable Subscription source;
    private volatile @Nullable Reader reader;
    private volatile boolean asked;
    private volatile boolean ended;
    private volatile @Nullable Throwable failure;
    private volatile @Nullable Throwable aborted;
    private volatile boolean cancelled;
    private volatile Runnable accepted = () -> {};
    private boolean sourceCancelled;

    HeldBody(Clock clock) {
        this.clock = clock;
    }

    /** Passes the body on from its first byte. {@code failed} hears of a failure even if the subscriber ignores it. */
    void attach(BodySubscriber<?> subscriber, Consumer<Throwable> failed) {
        subscriber.onSubscribe(this);
        reader = new Reader(subscriber, failed);
        signal();
    }

    /** Gives a short body a moment to end, which keeps its connection, and cuts off any other. */
    void discard() {
        if (!ended) {
            clock.schedule(LONGEST_DRAIN, () -> clock.execute(this::cancel));
        }
    }

    /** Runs an action once the connection has no more to do for this body. */
    void whenReceived(Runnable action) {
        var unused = offTheWire.thenRun(action);
    }

    /** Ends the download, and tells the subscriber so that it closes what it has opened. */
    void abort(Throwable why) {
        aborted = why;
        signal();
    }

    /** Runs an action just before the JDK hands over the response, unless its headers have proved unusable. */
    void whenAccepted(Runnable action) {
        accepted = action;
    }

    /** Complete from the start, so that the JDK hands over the response with its headers. */
    @Override
    public CompletionStage<T> getBody() {
        if (source != null && failure == null) {
            accepted.run();
        }
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
        source = subscription;
        signal();
    }

    @Override
    public void onNext(List<ByteBuffer> buffers) {
        long bytes = 0;
        for (ByteBuffer buffer : buffers) {
            bytes += buffer.remaining();
        }
        received.addAndGet(Math.max(1, bytes));
        queue.add(buffers);
        asked = false;
        signal();
    }

    @Override
    public void onError(Throwable cause) {
        if (!ended) {
            failure = cause;
            onComplete();
        }
    }

    @Override
    public void onComplete() {
        ended = true;
        signal();
        offTheWire.complete(true);
    }

    @Override
    public void request(long count) {
        if (count <= 0) {
            abort(new IllegalArgumentException("A subscriber must request a positive number of items"));
            return;
        }
        demand.accumulateAndGet(count, (had, more) -> had + more < 0 ? Long.MAX_VALUE : had + more);
        signal();
    }

    @Override
    public void cancel() {
        cancelled = true;
        signal();
    }

    private void signal() {
        if (signals.getAndIncrement() != 0) {
            return;
        }
        for (int seen = 1; seen != 0; seen = signals.addAndGet(-seen)) {
            try {
                act();
            } catch (RuntimeException | Error e) {
                abort(e);
            }
        }
    }

    private void act() {
        Reader to = reader;
        while (to != null && !cancelled && aborted == null && demand.get() > 0 && !queue.isEmpty()) {
            demand.decrementAndGet();
            to.subscriber().onNext(queue.remove());
        }
        Throwable abort = aborted;
        if (!cancelled && (abort != null || (to != null && ended && queue.isEmpty()))) {
            cancelled = true;
            if (to != null) {
                finish(to, abort != null ? abort : failure);
            }
        }
        if (cancelled) {
            queue.clear();
        }
        Flow.Subscription from = source;
        if (from == null || ended || sourceCancelled) {
            return;
        }
        if (cancelled) {
            sourceCancelled = true;
            from.cancel();
            offTheWire.complete(true);
        } else if (!asked && (to == null ? received.get() < READ_AHEAD : queue.isEmpty())) {
            asked = true;
            from.request(1);
        }
    }

    private static void finish(Reader to, @Nullable Throwable cause) {
        try {
            if (cause == null) {
                to.subscriber().onComplete();
            } else {
                to.subscriber().onError(cause);
                to.failed().accept(cause);
            }
        } catch (RuntimeException | Error e) {
            to.failed().accept(e);
        }
    }
}
