package dev.rideout.cli.storm;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** A {@link Backlog} behind HTTP on loopback. The server's one dispatching thread is the only one to touch it. */
final class Server implements AutoCloseable {
    private static final int ACCEPT_QUEUE = 4096;
    /** By then the client has long gone. The socket is let go, to bound their number, but the work stays queued. */
    private static final long LONGEST_HOLD = 2 * Plan.TIMEOUT.toNanos();

    private final Backlog backlog;
    private final LongSupplier time;
    private final Lag lag;
    private final HttpServer http;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final Set<HttpExchange> held = ConcurrentHashMap.newKeySet();
    private final AtomicInteger received = new AtomicInteger();
    private final AtomicIntegerArray bySecond;
    private final AtomicInteger crashes = new AtomicInteger();

    Server(Plan plan, LongSupplier time, Lag lag) throws IOException {
        backlog = new Backlog(plan);
        bySecond = new AtomicIntegerArray(plan.seconds());
        this.time = time;
        this.lag = lag;
        http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), ACCEPT_QUEUE);
        http.createContext("/", this::take);
        http.start();
    }

    URI uri() {
        InetSocketAddress bound = http.getAddress();
        try {
            return new URI("http", null, bound.getAddress().getHostAddress(), bound.getPort(), "/", null, null);
        } catch (URISyntaxException e) {
            throw new IllegalStateException(e);
        }
    }

    int received() {
        return received.get();
    }

    List<Integer> receivedBySecond() {
        return IntStream.range(0, bySecond.length()).mapToObj(bySecond::get).toList();
    }

    int crashes() {
        return crashes.get();
    }

    private void take(HttpExchange exchange) {
        received.incrementAndGet();
        held.add(exchange);
        long now = time.getAsLong();
        if (now < bySecond.length() * Plan.SECOND) {
            bySecond.incrementAndGet((int) (now / Plan.SECOND));
        }
        Backlog.Fate fate = backlog.arrive(now);
        if (fate instanceof Backlog.Served served) {
            long wait = Math.min(served.at() - now, LONGEST_HOLD);
            var unused = timer.schedule(
                    () -> {
                        lag.note(time.getAsLong() - now - wait);
                        answer(exchange, wait < LONGEST_HOLD ? 204 : 504);
                    },
                    wait,
                    TimeUnit.NANOSECONDS);
        } else if (fate instanceof Backlog.Crashed) {
            crashes.incrementAndGet();
            for (HttpExchange lost : List.copyOf(held)) {
                if (held.remove(lost)) {
                    lost.close();
                }
            }
        } else {
            answer(exchange, 503);
        }
    }

    private void answer(HttpExchange exchange, int status) {
        if (held.remove(exchange)) {
            try (exchange) {
                exchange.sendResponseHeaders(status, -1);
            } catch (IOException expected) {
                // The client has given up, which makes no difference to this service.
            }
        }
    }

    @Override
    public void close() {
        http.stop(0);
        timer.shutdownNow();
    }
}
