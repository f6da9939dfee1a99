package dev.rideout.http.call;

import dev.rideout.http.balance.Origin;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A request whose attempts end as a script says: with a status, an {@link Answer}, a {@link Fault} or an exception. */
final class FakeTransport implements Transport.Async<FakeTransport.Answer> {
    final List<Attempt> attempts = new ArrayList<>();
    final List<Answer> answers = new ArrayList<>();
    final Map<String, String> headers = new HashMap<>();
    Origin origin = Origin.of(URI.create("http://payments"));
    boolean repeatable = true;
    String path = "/";
    boolean hasTimeout;
    long bodyLength;
    CompletableFuture<Void> due = CompletableFuture.completedFuture(null);
    private final String method;
    private final Function<Attempt, Object> server;
    private Fault fault;

    FakeTransport(String method, Function<Attempt, Object> server) {
        this.method = method;
        this.server = server;
    }

    /** The last step repeats. */
    static FakeTransport scripted(String method, Object... steps) {
        int[] next = {0};
        return new FakeTransport(method, attempt -> steps[Math.min(next[0]++, steps.length - 1)]);
    }

    @Override
    public Origin origin() {
        return origin;
    }

    @Override
    public String method() {
        return method;
    }

    @Override
    public String header(String name) {
        return headers.get(name);
    }

    @Override
    public Route route() {
        URI address = URI.create(path);
        return Route.of(method, address.getRawPath(), address.getRawQuery());
    }

    @Override
    public boolean hasTimeout() {
        return hasTimeout;
    }

    @Override
    public boolean overridesAttemptTimeout() {
        return hasTimeout;
    }

    @Override
    public long bodyLength() {
        return bodyLength;
    }

    @Override
    public boolean repeatable() {
        return repeatable;
    }

    @Override
    public Fault classify(Throwable failure) {
        return fault;
    }

    @Override
    public Answer send(Attempt attempt) throws IOException {
        attempts.add(attempt);
        Object step = server.apply(attempt);
        if (step instanceof Fault failed) {
            fault = failed;
            throw new IOException(failed.name());
        }
        if (step instanceof IOException thrown) {
            fault = Fault.PERMANENT;
            throw thrown;
        } else if (step instanceof RuntimeException thrown) {
            throw thrown;
        }
        Answer answer = step instanceof Answer given ? given : new Answer((Integer) step, Map.of());
        answers.add(answer);
        return answer;
    }

    @Override
    public CompletableFuture<Answer> sendAsync(Attempt attempt) {
        return due.thenCompose(now -> {
            try {
                return CompletableFuture.completedFuture(send(attempt));
            } catch (IOException e) {
                return CompletableFuture.failedFuture(e);
            }
        });
    }

    static final class Answer implements Reply {
        boolean discarded;
        private final int status;
        private final Map<String, String> headers;

        Answer(int status, Map<String, String> headers) {
            this.status = status;
            this.headers = headers;
        }

        @Override
        public int status() {
            return status;
        }

        @Override
        public String header(String name) {
            return headers.get(name);
        }

        @Override
        public void discard() {
            discarded = true;
        }
    }
}
