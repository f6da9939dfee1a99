package dev.rideout.outbox.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.spi.RetryAfter;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** Reads one response, and keeps only the start of its body. */
final class Reply implements Flow.Subscriber<List<ByteBuffer>> {
    private static final int KEPT = 1024;
    /** Reading a body to its end saves the connection. Past this size a new connection is cheaper. */
    private static final int MOST_READ = 64 * 1024;

    private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);

    private final HttpResponse.ResponseInfo head;
    private final CompletableFuture<Reply> whole;
    private final ByteBuffer start = ByteBuffer.allocate(KEPT);
    private long read;
    private Flow.@Nullable Subscription subscription;

    /** Completes {@code whole} when the body has ended, or enough of it has been read. */
    Reply(HttpResponse.ResponseInfo head, CompletableFuture<Reply> whole) {
        this.head = head;
        this.whole = whole;
    }

    int status() {
        return head.statusCode();
    }

    /** The start of the body, without the control characters that a database or a terminal would mind. */
    String excerpt() {
        return new String(start.array(), 0, start.position(), UTF_8).replaceAll("[\\p{Cc}&&[^\n]]", " ");
    }

    /** Zero if the header is missing, past or unreadable. */
    Duration retryAfter(Instant now) {
        Duration asked =
                RetryAfter.read(head.headers().firstValue("Retry-After").orElse(null), now);
        return asked.compareTo(LONGEST_WAIT) > 0 ? LONGEST_WAIT : asked;
    }

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
        this.subscription = subscription;
        subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(List<ByteBuffer> buffers) {
        for (ByteBuffer buffer : buffers) {
            read += buffer.remaining();
            start.put(buffer.slice(buffer.position(), Math.min(buffer.remaining(), start.remaining())));
        }
        if (read > MOST_READ && subscription != null) {
            whole.complete(this);
            subscription.cancel();
        }
    }

    @Override
    public void onError(Throwable failure) {
        whole.completeExceptionally(failure);
    }

    @Override
    public void onComplete() {
        whole.complete(this);
    }
}
