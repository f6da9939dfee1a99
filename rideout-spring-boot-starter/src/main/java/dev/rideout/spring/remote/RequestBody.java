package dev.rideout.spring.remote;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;

/** Spring streams every body, and a streamed body is never retried. This holds a small one in memory, so that it can be. */
final class RequestBody implements AutoCloseable {
    static final int MOST_BYTES = 1 << 20;

    /** Behind it is a thread that writes the body, and waits for as long as nobody reads or closes it. */
    private volatile InputStream opened = InputStream.nullInputStream();

    BodyPublisher repeatable(BodyPublisher source) throws IOException {
        long length = source.contentLength();
        if (length == 0 || length > MOST_BYTES) {
            return source;
        }
        InputStream stream = open(source);
        opened = stream;
        byte[] head;
        try {
            head = stream.readNBytes(MOST_BYTES + 1);
        } catch (IOException e) {
            // The stream only says "closed"; the cause is the message converter's own complaint.
            if (e.getCause() instanceof RuntimeException cause) {
                throw cause;
            }
            throw e.getCause() instanceof IOException cause ? cause : e;
        }
        if (length > 0 && head.length != length) {
            throw new IOException("The request's body doesn't match its Content-Length, and was not sent");
        }
        if (head.length <= MOST_BYTES) {
            return BodyPublishers.ofByteArray(head);
        }
        AtomicBoolean taken = new AtomicBoolean();
        BodyPublisher resumed =
                BodyPublishers.ofInputStream(() -> new SequenceInputStream(new ByteArrayInputStream(head), stream));
        // A redirect asks for the body a second time.
        return BodyPublishers.fromPublisher(
                subscriber -> (taken.getAndSet(true) ? source : resumed).subscribe(subscriber));
    }

    @Override
    public void close() {
        try {
            opened.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static InputStream open(BodyPublisher source) {
        BodySubscriber<InputStream> reader = BodySubscribers.ofInputStream();
        source.subscribe(new Flow.Subscriber<ByteBuffer>() {
            @Override
            public void onSubscribe(Flow.Subscription subscription) {
                reader.onSubscribe(subscription);
            }

            @Override
            public void onNext(ByteBuffer bytes) {
                reader.onNext(List.of(bytes));
            }

            @Override
            public void onError(Throwable failure) {
                reader.onError(failure);
            }

            @Override
            public void onComplete() {
                reader.onComplete();
            }
        });
        return reader.getBody().toCompletableFuture().join();
    }
}
