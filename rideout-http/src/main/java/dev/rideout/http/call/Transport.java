package dev.rideout.http.call;

import dev.rideout.Clock;
import dev.rideout.http.balance.Origin;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request, and a client library's way to send it. It decides nothing about retries. */
public interface Transport<R extends Reply> {
    Origin origin();

    String method();

    @Nullable
    String header(String name);

    Route route();

    /** Whether the request or its client limits the wait for a response. */
    boolean hasTimeout();

    /** Whether that limit was chosen for this very request, and so takes the place of {@code attempt-timeout}. */
    boolean overridesAttemptTimeout();

    /** Zero without a body, and negative if it is not known. */
    long bodyLength();

    /** Whether the body, if any, is sure to be the same when it is sent again. */
    boolean repeatable();

    /** Makes one attempt, up to the response's headers and within the attempt's limit. */
    R send(Attempt attempt) throws IOException, InterruptedException;

    /** What an exception from the latest attempt proves. */
    Fault classify(Throwable failure);

    /** Waits between blocking attempts. */
    default void pause(Clock clock, Duration wait) throws InterruptedException {
        clock.sleep(wait);
    }

    /** A transport that can also send without blocking. */
    interface Async<R extends Reply> extends Transport<R> {
        /** Like {@link #send}. Cancelling the future ends the attempt. */
        CompletableFuture<R> sendAsync(Attempt attempt);
    }
}
