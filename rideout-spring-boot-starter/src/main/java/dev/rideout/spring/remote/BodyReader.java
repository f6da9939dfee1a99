package dev.rideout.spring.remote;

import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/** Takes the pieces of a request's body from its publisher, one at a time. */
final class BodyReader implements Flow.Subscriber<ByteBuffer> {
    private final CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
    private final CompletableFuture<Optional<ByteBuffer>> ending = new CompletableFuture<>();
    private volatile CompletableFuture<Optional<ByteBuffer>> asked = new CompletableFuture<>();

    /** The next piece, which is empty at the end. The one before must have arrived. */
    CompletableFuture<Optional<ByteBuffer>> pull() {
        CompletableFuture<Optional<ByteBuffer>> piece = new CompletableFuture<>();
        asked = piece;
        if (ending.isDone()) {
            return ending;
        }
        var unused = subscription.thenAccept(source -> source.request(1));
        return piece;
    }

    void cancel() {
        var unused = subscription.thenAccept(Flow.Subscription::cancel);
    }

    @Override
    public void onSubscribe(Flow.Subscription given) {
        subscription.complete(given);
    }

    @Override
    public void onNext(ByteBuffer piece) {
        asked.complete(Optional.of(piece));
    }

    @Override
    public void onError(Throwable failure) {
        ending.completeExceptionally(failure);
        asked.completeExceptionally(failure);
    }

    @Override
    public void onComplete() {
        ending.complete(Optional.empty());
        asked.complete(Optional.empty());
    }
}
