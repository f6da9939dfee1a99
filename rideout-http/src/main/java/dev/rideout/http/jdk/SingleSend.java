package dev.rideout.http.jdk;

import dev.rideout.http.call.Fault;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Keeps the JDK from sending a request again by itself, as it does for any method after REFUSED_STREAM. HAProxy 2.6 gives
 * that code when a backend dies with the request in hand. The JDK asks a body for its length once for each sending,
 * before it writes a byte, so that is where a second sending can be stopped.
 */
final class SingleSend implements BodyPublisher {
    private final BodyPublisher body;
    private final AtomicBoolean sent = new AtomicBoolean();
    private volatile boolean answered;

    private SingleSend(BodyPublisher body) {
        this.body = body;
    }

    /**
     * The same request, good for one sending.
     *
     * @param countable false if a challenge, or a client from elsewhere, may have reasons of its own to look at the body
     *     again. The request then goes over HTTP/1.1, which has no streams to refuse.
     */
    static HttpRequest of(HttpRequest request, boolean countable) {
        if (!countable) {
            return HttpRequest.newBuilder(request, (name, value) -> true)
                    .version(HttpClient.Version.HTTP_1_1)
                    .build();
        }
        return request.bodyPublisher()
                .map(body -> HttpRequest.newBuilder(request, (name, value) -> true)
                        .method(request.method(), new SingleSend(body))
                        .build())
                .orElse(request);
    }

    /** Lifts the limit once a request has its response, through which the caller can reach this body. */
    static void release(HttpRequest request) {
        if (request.bodyPublisher().orElse(null) instanceof SingleSend single) {
            single.answered = true;
        }
    }

    /** What the caller is told of a failure, which may be that of a stopped sending. */
    static Throwable explain(HttpRequest request, Throwable failure) {
        // A second sending can also fail to connect before it is stopped, which says nothing of the first.
        boolean unconnected = request.bodyPublisher().orElse(null) instanceof SingleSend single
                && single.sent.get()
                && Set.of(Fault.UNREACHABLE, Fault.UNTRUSTED).contains(Hop.classify(failure, request.method()));
        return failure instanceof Stopped || unconnected
                ? new IOException("The server dropped the request, and it was not sent again because it may have been"
                        + " applied. An Idempotency-Key would make it safe to retry.")
                : failure;
    }

    @Override
    public long contentLength() {
        if (sent.getAndSet(true) && !answered) {
            throw new Stopped();
        }
        return body.contentLength();
    }

    @Override
    public void subscribe(Flow.Subscriber<? super ByteBuffer> subscriber) {
        body.subscribe(subscriber);
    }

    private static final class Stopped extends RuntimeException {}
}
