package dev.rideout.http.okhttp;

import dev.rideout.Clock;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.Attempt;
import dev.rideout.http.call.HttpRules;
import dev.rideout.spi.Deadline;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import okhttp3.Connection;
import okhttp3.HttpUrl;
import okhttp3.Interceptor;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/** Watches the requests that one attempt puts on the network. OkHttp follows redirects and challenges by itself. */
final class Hops {
    private static final String LOCATION = "Location";
    /** OkHttp has no switch for a single follow-up, so a header that would cause one passes it under this prefix. */
    private static final String HIDDEN = "Rideout-Hidden-";

    private final Attempt attempt;
    private final Clock clock;
    private final IdleConnections idle;
    private final @Nullable Deadline deadline;
    private final int ownReadTimeout;
    private @Nullable Connection latest;

    Hops(Attempt attempt, Clock clock, IdleConnections idle, int ownReadTimeout) {
        this.idle = idle;
        this.attempt = attempt;
        this.clock = clock;
        this.ownReadTimeout = ownReadTimeout;
        deadline = attempt.limit()
                .map(limit -> Deadline.at(clock, clock.nanoTime() + limit.toNanos()))
                .orElse(null);
    }

    /** Whether any request got as far as a connection. */
    boolean connected() {
        return latest != null;
    }

    Response send(Interceptor.Chain chain) throws IOException {
        Request request = chain.request();
        if (deadline != null && deadline.passed()) {
            throw timedOut();
        }
        Connection connection = Objects.requireNonNull(chain.connection());
        boolean shared = connection.protocol() != Protocol.HTTP_1_1 && connection.protocol() != Protocol.HTTP_1_0;
        if (connected()) {
            attempt.noteHopSent();
        } else if (!shared) {
            idle.check(connection);
        }
        attempt.noteHop(OkTransport.originOf(request.url()), request.method());
        latest = connection;
        Response response =
                shared || deadline == null ? chain.proceed(request) : sendInTime(chain, connection.socket(), deadline);
        attempt.noteHopSent();
        if (!shared) {
            idle.noteResponse(connection);
        }
        // Such a server closes the connection after each response, without saying so.
        if (response.protocol() == Protocol.HTTP_1_0 && !"keep-alive".equalsIgnoreCase(response.header("Connection"))) {
            retireConnection();
        }
        if (deadline != null) {
            // The body is read under the client's own timeout, not under the attempt's.
            response.body().source().timeout().timeout(ownReadTimeout, TimeUnit.MILLISECONDS);
        }
        if (response.code() == 503) {
            // OkHttp resends on "Retry-After: 0", even a POST, and even with its retries off.
            return rename(response, HttpRules.RETRY_AFTER, HIDDEN + HttpRules.RETRY_AFTER);
        }
        return response.isRedirect() ? confine(response) : response;
    }

    /**
     * A call keeps its HTTP/2 connection for its next request, whatever the pool says. OkHttp's way to prevent that and
     * spare the other streams is public, but not part of its API.
     */
    void retireConnection() {
        try {
            if (latest != null) {
                latest.getClass().getMethod("noNewExchanges").invoke(latest);
            }
        } catch (ReflectiveOperationException expected) {
            // On the module path it is hidden. OkHttp then drops a dead connection when its ping has gone unanswered.
        }
    }

    /** Gives back the headers that were hidden from OkHttp. */
    static Response reveal(Response response) {
        Response revealed = response;
        for (String name : List.of(LOCATION, HttpRules.RETRY_AFTER)) {
            revealed = rename(revealed, HIDDEN + name, name);
        }
        return revealed;
    }

    /** A read timeout starts afresh with each byte, so headers that trickle in are ended by closing the socket. */
    private Response sendInTime(Interceptor.Chain chain, Socket socket, Deadline end) throws IOException {
        AtomicBoolean settled = new AtomicBoolean();
        Clock.Task timer = clock.schedule(end.remaining(), () -> {
            if (settled.compareAndSet(false, true)) {
                clock.execute(() -> close(socket));
            }
        });
        Response response;
        try {
            response = chain.proceed(chain.request());
        } catch (IOException e) {
            throw settled.compareAndSet(false, true) ? e : timedOut();
        } finally {
            timer.cancel();
        }
        if (!settled.compareAndSet(false, true)) {
            response.close();
            throw timedOut();
        }
        // A response without a body has given its connection back already.
        if (response.body().contentLength() != 0 && !chain.request().method().equals("HEAD") && !socket.isClosed()) {
            socket.setSoTimeout(ownReadTimeout);
        }
        return response;
    }

    private Response confine(Response redirect) {
        String header = redirect.header(LOCATION);
        HttpUrl location = header == null ? null : redirect.request().url().resolve(header);
        if (location == null) {
            return redirect;
        }
        Origin named = OkTransport.originOf(location);
        Origin to = attempt.redirect(named).orElse(null);
        if (to == null) {
            return rename(redirect, LOCATION, HIDDEN + LOCATION);
        }
        return to.equals(named)
                ? redirect
                : redirect.newBuilder()
                        .header(LOCATION, OkTransport.rebase(location, to).toString())
                        .build();
    }

    private static Response rename(Response response, String from, String to) {
        String value = response.header(from);
        return value == null
                ? response
                : response.newBuilder()
                        .headers(response.headers()
                                .newBuilder()
                                .removeAll(from)
                                .addUnsafeNonAscii(to, value)
                                .build())
                        .build();
    }

    private static SocketTimeoutException timedOut() {
        return new SocketTimeoutException("No response within attempt-timeout or the deadline");
    }

    private static void close(Socket socket) {
        try {
            socket.close();
        } catch (IOException expected) {
            // The attempt fails as a timeout either way.
        }
    }
}
