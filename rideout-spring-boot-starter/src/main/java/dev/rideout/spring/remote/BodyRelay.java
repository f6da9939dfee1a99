package dev.rideout.spring.remote;

import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** Passes on the part of a request's body that was held, and then the rest as it is written. No thread waits for a piece. */
final class BodyRelay implements Flow.Subscription {
    private final Flow.Subscriber<? super ByteBuffer> subscriber;
    private final BodyReader reader;
    private final AtomicLong demand = new AtomicLong();
    private final AtomicInteger signals = new AtomicInteger();
    private CompletableFuture<Optional<ByteBuffer>> next;
    private Supplier<CompletableFuture<Optional<ByteBuffer>>> following;
    private volatile boolean over;

    private BodyRelay(
            Flow.Subscriber<? super ByteBuffer> subscriber,
            BodyReader reader,
            byte[] held,
            CompletableFuture<Optional<ByteBuffer>> pulled) {
        this.subscriber = subscriber;
        this.reader = reader;
        // An empty piece would end a chunked body.
        next = held.length == 0 ? pulled : CompletableFuture.completedFuture(Optional.of(ByteBuffer.wrap(held)));
        following = held.length == 0 ? reader::pull : () -> pulled;
    }

    /** @param pulled the piece that follows {@code held}, which has been asked for already */
    static void start(
            Flow.Subscriber<? super ByteBuffer> subscriber,
            BodyReader reader,
            byte[] held,
            CompletableFuture<Optional<ByteBuffer>> pulled) {
        BodyRelay relay = new BodyRelay(subscriber, reader, held, pulled);
        subscriber.onSubscribe(relay);
        relay.signalAfter(pulled);
    }

    @Override
    public void request(long count) {
        demand.accumulateAndGet(count, (had, more) -> had + more < 0 ? Long.MAX_VALUE : had + more);
        signal();
    }

    @Override
    public void cancel() {
        over = true;
        reader.cancel();
    }

    private void signalAfter(CompletableFuture<?> piece) {
        var unused = piece.whenComplete((bytes, failure) -> signal());
    }

    /** Signals come from any thread, and one thread at a time acts on them. */
    private void signal() {
        if (signals.getAndIncrement() == 0) {
            do {
                passOnOne();
            } while (signals.decrementAndGet() > 0);
        }
    }

    private void passOnOne() {
        if (over || !next.isDone()) {
            return;
        }
        if (next.isCompletedExceptionally()) {
            over = true;
            subscriber.onError(next.handle((piece, failure) -> failure).join());
        } else if (next.join().isEmpty()) {
            over = true;
            subscriber.onComplete();
        } else if (demand.get() > 0) {
            demand.decrementAndGet();
            subscriber.onNext(next.join().orElseThrow());
            next = following.get();
            following = reader::pull;
            signalAfter(next);
        }
    }
}
