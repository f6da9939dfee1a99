package dev.rideout.http.jdk;

import java.io.IOException;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * A request body that may not be the same twice. We never retry one, but a redirect, a challenge or the JDK's own resend
 * reads it again. Such a reading fails before its end unless it matches a whole first one.
 */
final class StreamedBody implements BodyPublisher {
    /** Publishers of strings, arrays and files. All others draw on the user's code. */
    private static final Set<String> REPEATABLE = Set.of(
            BodyPublishers.noBody().getClass().getName(),
            BodyPublishers.ofString("").getClass().getName(),
            BodyPublishers.ofByteArray(new byte[0]).getClass().getName(),
            "jdk.internal.net.http.RequestPublishers$FilePublisher");

    private record Content(long length, long checksum) {}

    private final BodyPublisher source;
    private final AtomicBoolean read = new AtomicBoolean();
    private volatile @Nullable Content whole;
    private volatile boolean broke;

    StreamedBody(BodyPublisher source) {
        this.source = source;
    }

    static boolean isRepeatable(BodyPublisher body) {
        return REPEATABLE.contains(body.getClass().getName());
    }

    /** Whether the body itself failed, which is no fault of the server's. */
    boolean broke() {
        return broke;
    }

    @Override
    public long contentLength() {
        return source.contentLength();
    }

    @Override
    public void subscribe(Flow.Subscriber<? super ByteBuffer> subscriber) {
        boolean first = !read.getAndSet(true);
        // With no whole reading to match, an empty one is sure to fail and spares the source.
        (first || whole != null ? source : BodyPublishers.noBody()).subscribe(new Reading(subscriber, first));
    }

    private final class Reading implements Flow.Subscriber<ByteBuffer> {
        private final Flow.Subscriber<? super ByteBuffer> subscriber;
        private final boolean first;
        private final CRC32C checksum = new CRC32C();
        private long length;

        Reading(Flow.Subscriber<? super ByteBuffer> subscriber, boolean first) {
            this.subscriber = subscriber;
            this.first = first;
        }

        @Override
        public void onSubscribe(Flow.Subscription subscription) {
            subscriber.onSubscribe(subscription);
        }

        @Override
        public void onNext(ByteBuffer bytes) {
            length += bytes.remaining();
            checksum.update(bytes.duplicate());
            subscriber.onNext(bytes);
        }

        @Override
        public void onError(Throwable failure) {
            broke = true;
            subscriber.onError(failure);
        }

        @Override
        public void onComplete() {
            Content content = new Content(length, checksum.getValue());
            if (first) {
                whole = content;
            }
            if (content.equals(whole)) {
                subscriber.onComplete();
            } else {
                onError(new IOException("The request's body was needed again, and its publisher could not repeat it."
                        + " The first request may have been applied."));
            }
        }
    }
}
