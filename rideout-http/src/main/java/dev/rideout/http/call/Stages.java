package dev.rideout.http.call;

import dev.rideout.spi.Causes;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Chains futures so that a cancellation travels back, and a reply that comes too late is released. */
public final class Stages {
    private Stages() {}

    /** Cancels {@code source} if {@code dependent} fails or is cancelled. */
    public static void cancelWith(CompletableFuture<?> dependent, CompletableFuture<?> source) {
        var unused = dependent.whenComplete((result, failure) -> {
            if (failure != null) {
                source.cancel(true);
            }
        });
    }

    /** Completes a future with a reply, or releases the reply if the future has ended already. */
    public static <R extends Reply> void deliver(CompletableFuture<R> to, R reply) {
        if (!to.complete(reply)) {
            reply.discard();
        }
    }

    /** A future that ends as {@code source} does, once {@code observer} has seen how. */
    static <R extends Reply> CompletableFuture<R> relay(
            CompletableFuture<R> source, BiConsumer<R, @Nullable Throwable> observer) {
        CompletableFuture<R> relayed = new CompletableFuture<>();
        cancelWith(relayed, source);
        var unused = source.whenComplete((reply, failure) -> {
            Throwable cause = failure == null ? null : Causes.unwrap(failure);
            try {
                observer.accept(reply, cause);
            } finally {
                if (cause != null) {
                    relayed.completeExceptionally(cause);
                } else {
                    deliver(relayed, reply);
                }
            }
        });
        return relayed;
    }
}
