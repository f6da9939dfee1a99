package dev.rideout;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A dependency's four ways to call, with a fallback behind them. See {@link Dependency#withFallback}.
 *
 * <pre>{@code
 * Price price = prices.withFallback(failure -> cached).callIdempotent(() -> client.price(sku));
 * }</pre>
 */
public final class WithFallback<T extends @Nullable Object> {
    private final Parts parts;
    private final Function<? super Exception, ? extends T> fallback;

    WithFallback(Parts parts, Function<? super Exception, ? extends T> fallback) {
        this.parts = parts;
        this.fallback = fallback;
    }

    /** See {@link Dependency#call}. */
    public <X extends Exception> T call(Operation<? extends T, X> operation) throws X {
        return BlockingCall.<T, X>run(parts, operation, false, fallback);
    }

    /** See {@link Dependency#callIdempotent}. */
    public <X extends Exception> T callIdempotent(Operation<? extends T, X> operation) throws X {
        return BlockingCall.<T, X>run(parts, operation, true, fallback);
    }

    /** See {@link Dependency#callAsync}. */
    public CompletableFuture<T> callAsync(Operation<? extends CompletionStage<? extends T>, ?> operation) {
        return new AsyncCall<T>(parts, operation, false, fallback).start();
    }

    /** See {@link Dependency#callIdempotentAsync}. */
    public CompletableFuture<T> callIdempotentAsync(Operation<? extends CompletionStage<? extends T>, ?> operation) {
        return new AsyncCall<T>(parts, operation, true, fallback).start();
    }
}
