package dev.rideout.spring.remote;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Flow;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Spring streams every body, and a streamed body is never retried. This holds a small one in memory, so that it can be.
 * One that is large, or is written little by little, goes on as a stream.
 */
final class RequestBody {
    static final int MOST_BYTES = 1 << 20;
    static final Duration LONGEST_WAIT = Duration.ofSeconds(1);

    private final BodyReader reader = new BodyReader();
    private final AtomicBoolean taken = new AtomicBoolean();

    BodyPublisher repeatable(BodyPublisher source) throws IOException, InterruptedException {
        long length = source.contentLength();
        if (length == 0 || length > MOST_BYTES) {
            return source;
        }
        source.subscribe(reader);
        ByteArrayOutputStream head = new ByteArrayOutputStream();
        long end = System.nanoTime() + LONGEST_WAIT.toNanos();
        while (true) {
            CompletableFuture<Optional<ByteBuffer>> next = reader.pull();
            if (head.size() > MOST_BYTES || !arrives(next, end - System.nanoTime())) {
                return resumed(source, head.toByteArray(), next);
            }
            ByteBuffer piece = next.join().orElse(null);
            if (piece == null) {
                break;
            }
            byte[] bytes = new byte[piece.remaining()];
            piece.get(bytes);
            head.writeBytes(bytes);
        }
        if (length > 0 && head.size() != length) {
            throw new IOException("The request's body doesn't match its Content-Length, and was not sent");
        }
        return BodyPublishers.ofByteArray(head.toByteArray());
    }

    /** Ends the thread that writes the body, unless the call has a response and the client may still be sending. */
    void release(boolean answered) {
        if (!answered || !taken.get()) {
            reader.cancel();
        }
    }

    private static boolean arrives(CompletableFuture<Optional<ByteBuffer>> piece, long nanos)
            throws IOException, InterruptedException {
        try {
            piece.get(nanos, TimeUnit.NANOSECONDS);
            return true;
        } catch (TimeoutException e) {
            return false;
        } catch (ExecutionException e) {
            // The cause is the message converter's own complaint.
            if (e.getCause() instanceof RuntimeException cause) {
                throw cause;
            }
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
        }
    }

    private BodyPublisher resumed(BodyPublisher source, byte[] head, CompletableFuture<Optional<ByteBuffer>> next) {
        Flow.Publisher<ByteBuffer> publisher = subscriber -> {
            // A redirect asks for the body a second time.
            if (taken.getAndSet(true)) {
                source.subscribe(subscriber);
            } else {
                BodyRelay.start(subscriber, reader, head, next);
            }
        };
        long length = source.contentLength();
        return length < 0 ? BodyPublishers.fromPublisher(publisher) : BodyPublishers.fromPublisher(publisher, length);
    }
}
