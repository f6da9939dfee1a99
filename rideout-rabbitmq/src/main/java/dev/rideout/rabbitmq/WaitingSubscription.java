package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Reads all of the waiting queue on one session: first what was there, and then each copy that it puts there. */
final class WaitingSubscription {
    private static final int LARGEST_PREFETCH = 65_535;
    private static final long LOOK_MILLIS = 5;

    private record Found(Receipt receipt, Received message) {
        long place() {
            return message.number(Received.PLACE, Long.MAX_VALUE);
        }
    }

    private final Session session;
    private final Queues.Tier tier;
    private final Session.Sink sink;
    private final String tokenPrefix = UUID.randomUUID() + "/";
    private final AtomicLong tokens = new AtomicLong();
    private final Map<String, CompletableFuture<Receipt>> expected = new ConcurrentHashMap<>();
    private @Nullable List<Found> loading = new ArrayList<>();

    WaitingSubscription(Session session, Queues.Tier tier, Session.Sink sink) {
        this.session = session;
        this.tier = tier;
        this.sink = sink;
        session.link().whenEnded(() -> expected.values().forEach(copy -> copy.cancel(false)));
    }

    boolean isAlive() {
        return session.isAlive();
    }

    /** Returns when all that was in the queue has been handed on, in its order. */
    void load() throws IOException, InterruptedException {
        long count = ready();
        session.consume(tier.queue(), tier, LARGEST_PREFETCH, this::accept);
        long lastArrival = System.nanoTime();
        // A slow quorum queue counts nothing, until a subscription has passed through its log.
        for (int seen = 0; loaded() < count || ready() > 0; Thread.sleep(LOOK_MILLIS)) {
            session.link().check();
            if (loaded() > seen) {
                seen = loaded();
                lastArrival = System.nanoTime();
            } else if (System.nanoTime() - lastArrival > Reader.TIMEOUT.toNanos()) {
                throw new Outages.WaitingQueueUnreadException();
            }
        }
        handOn();
    }

    private long ready() throws IOException {
        return session.link().ask(connection -> session.channel().messageCount(tier.queue()));
    }

    private synchronized int loaded() {
        return loading == null ? 0 : loading.size();
    }

    /** A crash can leave a message's old copy beside its new one. */
    private synchronized void handOn() {
        Map<String, Found> latest = new LinkedHashMap<>();
        for (Found found : loading == null ? List.<Found>of() : loading) {
            boolean placed = found.place() != Long.MAX_VALUE;
            String name = placed ? found.place() + " " + found.message().fingerprint(true) : newToken();
            Found earlier = latest.put(name, found);
            if (earlier != null) {
                earlier.receipt().acknowledge();
            }
        }
        loading = null;
        latest.values().stream()
                .sorted(Comparator.comparingLong(Found::place))
                .forEach(found -> sink.accept(found.receipt(), found.message()));
    }

    private synchronized void accept(Receipt receipt, Received message) {
        String token = message.header(Received.TOKEN);
        if (token != null && token.startsWith(tokenPrefix)) {
            CompletableFuture<Receipt> copy = expected.get(token);
            // A copy that was given up stands for a message that this session still holds, or has finished.
            if (copy == null || !copy.complete(receipt)) {
                receipt.acknowledge();
            }
        } else if (loading != null) {
            loading.add(new Found(receipt, message));
        } else {
            sink.accept(receipt, message);
        }
    }

    String newToken() {
        return tokenPrefix + tokens.incrementAndGet();
    }

    /** Completes in bounded time, and normally only if the broker has confirmed the copy and delivered it here. */
    CompletableFuture<Receipt> put(Copier copier, String token, AMQP.BasicProperties properties, byte[] body)
            throws IOException {
        CompletableFuture<Receipt> delivered = new CompletableFuture<>();
        expected.put(token, delivered);
        var unused = delivered
                .orTimeout(Reader.TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                .whenComplete((receipt, failure) -> expected.remove(token));
        session.link().check();
        return copier.send(tier.queue(), properties, body)
                .whenComplete((confirmed, failure) -> {
                    if (failure != null && !delivered.cancel(false) && !delivered.isCompletedExceptionally()) {
                        delivered.join().acknowledge();
                    }
                })
                .thenCompose(confirmed -> delivered);
    }
}
