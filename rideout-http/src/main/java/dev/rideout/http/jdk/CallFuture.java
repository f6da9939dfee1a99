package dev.rideout.http.jdk;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** As with the JDK's client, {@code cancel(true)} on any future derived from this one ends the call. */
final class CallFuture<T> extends CompletableFuture<T> {
    private final @Nullable CallFuture<?> call;

    CallFuture() {
        call = null;
    }

    private CallFuture(CallFuture<?> call) {
        this.call = call;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new CallFuture<>(call == null ? this : call);
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        boolean cancelled = super.cancel(mayInterruptIfRunning);
        if (cancelled && mayInterruptIfRunning && call != null) {
            call.cancel(true);
        }
        return cancelled;
    }
}
