package dev.rideout.kafka;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes and replaces the clients. A Kafka client without a broker reconnects for ever and logs each try, so in an
 * outage there is none: a bare connection finds out when it is worth making new ones.
 */
final class Connector {
    private static final Logger LOG = LoggerFactory.getLogger(Connector.class);
    private static final int CONNECT_MILLIS = 1500;
    private static final int HANG_UP_MILLIS = 20;
    private static final int PROBE_MILLIS = 4000;
    private static final Duration STALE_AFTER = Duration.ofMinutes(1);
    private static final Duration RETIRING_GRACE = Duration.ofMillis(500);
    private static final Duration CLOSING_GRACE = Duration.ofSeconds(2);
    private static final long FIRST_HOLD_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long LONGEST_HOLD_NANOS = TimeUnit.SECONDS.toNanos(30);

    /** After a refusal no clients are made for a while, which doubles if they are refused again. */
    private record Hold(Throwable cause, long since, long nanos) {}

    private final ClientSettings settings;
    private final ScheduledExecutorService timer;
    private final ThreadFactory threads;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile @Nullable Clients current;
    private volatile boolean unbatched;
    private @Nullable CompletableFuture<Clients> opening;
    private @Nullable Hold hold;
    private boolean closed;

    Connector(ClientSettings settings, ScheduledExecutorService timer, ThreadFactory threads) {
        this.settings = settings;
        this.timer = timer;
        this.threads = threads;
    }

    @Nullable
    Clients current() {
        return current;
    }

    /** The clients, which are made on another thread if there are none. */
    CompletableFuture<Clients> open() {
        lock.lock();
        try {
            Clients clients = current;
            if (clients != null) {
                return CompletableFuture.completedFuture(clients);
            }
            if (closed) {
                return CompletableFuture.failedFuture(closedFailure());
            }
            if (hold != null && System.nanoTime() - hold.since() < hold.nanos()) {
                return CompletableFuture.failedFuture(hold.cause());
            }
            if (opening == null || opening.isDone()) {
                CompletableFuture<Clients> result = new CompletableFuture<>();
                threads.newThread(() -> make(result)).start();
                opening = result;
            }
            return opening;
        } finally {
            lock.unlock();
        }
    }

    static IllegalStateException closedFailure() {
        return new IllegalStateException("The Kafka destination is closed");
    }

    private void make(CompletableFuture<Clients> result) {
        try {
            knock(settings);
            Clients clients = Clients.create(unbatched ? settings.unbatched() : settings, timer);
            if (!adopt(clients)) {
                clients.close(Duration.ZERO);
                throw closedFailure();
            }
            result.complete(clients);
        } catch (IOException e) {
            result.completeExceptionally(e);
        } catch (RuntimeException | LinkageError e) {
            holdOff(e);
            result.completeExceptionally(e);
        }
    }

    private boolean adopt(Clients clients) {
        lock.lock();
        try {
            current = closed ? null : clients;
            return !closed;
        } finally {
            lock.unlock();
        }
    }

    /** Returns if something listens at one of the bootstrap servers. */
    static void knock(ClientSettings settings) throws IOException {
        // Shuffled, so that silent hosts at the head of the list can't use up every probe's time.
        List<InetSocketAddress> servers = new ArrayList<>(settings.servers());
        Collections.shuffle(servers);
        IOException failure = new ConnectException("No Kafka server has an address");
        for (InetSocketAddress server : servers) {
            try {
                for (InetAddress address : InetAddress.getAllByName(server.getHostString())) {
                    try {
                        knock(new InetSocketAddress(address, server.getPort()));
                        return;
                    } catch (IOException e) {
                        failure = e;
                    }
                }
            } catch (IOException e) {
                failure = e;
            }
        }
        throw failure;
    }

    private static void knock(InetSocketAddress address) throws IOException {
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(address, CONNECT_MILLIS);
            socket.setSoTimeout(HANG_UP_MILLIS);
            try {
                socket.getInputStream().read();
            } catch (SocketTimeoutException silent) {
                return;
            }
            // A broker waits for a request. A proxy with nothing behind it accepts and hangs up.
            throw new ConnectException("No Kafka broker is behind " + address);
        }
    }

    /** Throws the cause itself, since a log names only the outermost class. */
    void probe() throws Exception {
        try {
            askForBrokers();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Exception cause ? cause : e;
        }
    }

    private void askForBrokers() throws IOException, InterruptedException, ExecutionException, TimeoutException {
        Clients existing = current;
        if (existing != null) {
            try {
                knock(settings);
            } catch (IOException e) {
                retire(existing, e);
                throw e;
            }
        }
        int millis = Math.min(PROBE_MILLIS, settings.timeoutMillis());
        Clients clients = open().get(settings.timeoutMillis(), TimeUnit.MILLISECONDS);
        try {
            var cluster = clients.admin().describeCluster(new DescribeClusterOptions().timeoutMs(millis));
            if (cluster.nodes().get(millis, TimeUnit.MILLISECONDS).isEmpty()) {
                throw new ConnectException("The Kafka cluster has no live broker");
            }
        } catch (ExecutionException | TimeoutException | InterruptedException e) {
            // Young clients stay for the next probe. Old ones may know only brokers that have moved.
            if (Verdicts.isRefusal(e) || clients.isOlderThan(STALE_AFTER)) {
                retire(clients, e);
            }
            throw e;
        }
    }

    /** Closes these clients in the background, unless they have been replaced already. */
    void retire(Clients clients, @Nullable Throwable cause) {
        lock.lock();
        try {
            if (!clients.equals(current)) {
                return;
            }
            current = null;
            unbatched = clients.splits().areGoingOn();
            if (unbatched) {
                LOG.warn("A Kafka topic refuses batches as too large, and the client can't split them. Records now"
                        + " travel one by one, which is slower. Set batch.size below the topic's max.message.bytes.");
            }
            if (cause != null && Verdicts.isRefusal(cause)) {
                holdOff(cause);
            }
        } finally {
            lock.unlock();
        }
        threads.newThread(() -> clients.close(RETIRING_GRACE)).start();
    }

    private void holdOff(Throwable cause) {
        lock.lock();
        try {
            long now = System.nanoTime();
            long nanos = hold == null || now - hold.since() > 4 * LONGEST_HOLD_NANOS
                    ? FIRST_HOLD_NANOS
                    : Math.min(2 * hold.nanos(), LONGEST_HOLD_NANOS);
            hold = new Hold(cause, now, nanos);
        } finally {
            lock.unlock();
        }
    }

    /** @param awaited whether anyone still waits for a record that the producer holds */
    void close(boolean awaited) {
        Clients clients;
        lock.lock();
        try {
            closed = true;
            clients = current;
            current = null;
        } finally {
            lock.unlock();
        }
        if (clients != null) {
            // Whatever its timeout, a producer's close waits for its thread, which may be resolving a name.
            Thread closing = threads.newThread(() -> clients.close(awaited ? CLOSING_GRACE : Duration.ZERO));
            closing.start();
            try {
                closing.join(CLOSING_GRACE.plusSeconds(1).toMillis());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
