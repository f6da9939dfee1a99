package dev.rideout.kafka;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.BufferExhaustedException;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Takes each attempt to its outcome. The producer never waits: a message goes straight to it when it can, and otherwise
 * waits on the timer's thread for clients, for its topic or for room. Nothing on that thread blocks.
 */
@SuppressWarnings("FutureReturnValueIgnored") // the sweep ends any attempt that a task has dropped
final class RecordSender {
    private static final long SWEEP_MILLIS = 100;
    private static final long ROOM_POLL_MILLIS = 2;
    private static final Duration SLOW = Duration.ofSeconds(1);
    private static final Duration IDLE_CHECK = Duration.ofSeconds(2);

    private final Duration timeout;
    private final int places;
    private final ScheduledExecutorService timer;
    private final Connector connector;
    private final Queue<Attempt> underWay = new ConcurrentLinkedQueue<>();
    private final Queue<Attempt> waitingForRoom = new ArrayDeque<>();
    private volatile boolean full;
    private volatile boolean closed;

    /** @param places how many attempts the relay has under way at most */
    RecordSender(String name, ClientSettings settings, int places) {
        this.places = places;
        ThreadFactory threads = task -> {
            Thread thread = new Thread(task, "rideout-kafka-" + name);
            thread.setDaemon(true);
            return thread;
        };
        timeout = settings.timeout();
        timer = new ScheduledThreadPoolExecutor(1, threads, new ThreadPoolExecutor.DiscardPolicy());
        connector = new Connector(settings, timer, threads);
    }

    void start() {
        timer.scheduleWithFixedDelay(this::sweep, SWEEP_MILLIS, SWEEP_MILLIS, TimeUnit.MILLISECONDS);
        long idle = IDLE_CHECK.toMillis();
        timer.scheduleWithFixedDelay(this::dropIdleClientsWithoutBroker, idle, idle, TimeUnit.MILLISECONDS);
        connector.open();
    }

    CompletionStage<Outcome> send(Delivery delivery) {
        Attempt attempt = new Attempt(delivery);
        underWay.add(attempt);
        Clients clients = connector.current();
        if (closed) {
            abandonAll();
        } else if (clients != null && !full && clients.topics().isKnown(attempt.topic)) {
            if (!produce(attempt, clients)) {
                timer.execute(() -> awaitRoom(attempt));
            }
        } else {
            timer.execute(() -> route(attempt));
        }
        return attempt.outcome;
    }

    private void route(Attempt attempt) {
        if (attempt.hasEnded()) {
            return;
        }
        Clients clients = connector.current();
        if (clients == null || !clients.topics().isKnown(attempt.topic)) {
            Topics.checkName(attempt.topic)
                    .ifPresentOrElse(invalid -> attempt.end(Verdicts.of(invalid)), () -> prepare(attempt));
        } else if (full || !produce(attempt, clients)) {
            awaitRoom(attempt);
        }
    }

    /** Gets clients that know the topic, and routes the attempt again. */
    private void prepare(Attempt attempt) {
        connector
                .open()
                .whenCompleteAsync(
                        (clients, down) -> {
                            if (down != null) {
                                attempt.end(Outcome.unavailable(down));
                            } else if (clients.topics().isKnown(attempt.topic)) {
                                route(attempt);
                            } else {
                                clients.topics().find(attempt.topic).whenComplete((found, failure) -> {
                                    if (failure == null) {
                                        route(attempt);
                                    } else {
                                        fail(attempt, clients, failure);
                                    }
                                });
                            }
                        },
                        timer);
    }

    /** Hands the record over, and returns false if the producer's buffer has no room for it. */
    private boolean produce(Attempt attempt, Clients clients) {
        var record = attempt.toRecord();
        if (record == null) {
            return true;
        }
        if (!clients.partitions().admits(attempt)) {
            attempt.end(Verdicts.partitionAway(null));
            return true;
        }
        Handover handover = new Handover(attempt, clients);
        attempt.holder = clients;
        try {
            clients.producer().send(record, handover);
        } catch (RuntimeException e) {
            // It is closed, or in a fatal state.
            fail(attempt, clients, e);
        }
        return !handover.noRoom;
    }

    /** Hears what became of a record. A producer that doesn't take it says so at once, on the caller's thread. */
    private final class Handover implements Callback {
        private final Thread caller = Thread.currentThread();
        private final Attempt attempt;
        private final Clients clients;
        private boolean noRoom;

        Handover(Attempt attempt, Clients clients) {
            this.attempt = attempt;
            this.clients = clients;
        }

        @Override
        public void onCompletion(@Nullable RecordMetadata written, @Nullable Exception failure) {
            if (failure == null) {
                clients.partitions().written(attempt, Objects.requireNonNull(written));
                attempt.end(Outcome.delivered());
                return;
            }
            if (attempt.hasEnded()) {
                return;
            }
            attempt.holder = null;
            boolean atOnce = Thread.currentThread().equals(caller);
            if (failure instanceof BufferExhaustedException) {
                noRoom = true;
            } else if (atOnce && failure instanceof TimeoutException) {
                // The producer has dropped the topic's metadata.
                clients.topics().forget(attempt.topic);
                timer.execute(() -> route(attempt));
            } else if (isBystander(failure) && clients.equals(connector.current())) {
                timer.execute(() -> route(attempt));
            } else if (failure instanceof TimeoutException) {
                timer.execute(() -> expired(attempt, clients, failure));
            } else {
                fail(attempt, clients, failure);
            }
        }

        /** Kafka refuses a batch with an invalid record whole, and gives the other records this bare exception. */
        private static boolean isBystander(Exception failure) {
            return failure.getClass() == KafkaException.class && failure.getCause() == null;
        }
    }

    /** An outage costs the clients their place, which also replaces a producer that can't recover by itself. */
    private void fail(Attempt attempt, Clients clients, Throwable failure) {
        Outcome outcome = Verdicts.of(failure);
        if (outcome instanceof Outcome.Unavailable && !Verdicts.isAboutPartition(failure)) {
            connector.retire(clients, failure);
        }
        attempt.end(outcome);
    }

    /** The producer has given the record up, and so is itself in working order, unless it splits batches in vain. */
    private void expired(Attempt attempt, Clients clients, Throwable failure) {
        if (!isPartitionAway(attempt, clients)) {
            fail(attempt, clients, failure);
            return;
        }
        if (clients.splits().areGoingOn()) {
            connector.retire(clients, failure);
        }
        attempt.end(Verdicts.partitionAway(failure));
    }

    private static boolean isPartitionAway(Attempt attempt, Clients clients) {
        return clients.partitions().findsAway(attempt) && !clients.isDisconnected();
    }

    private void awaitRoom(Attempt attempt) {
        waitingForRoom.add(attempt);
        if (!full) {
            full = true;
            timer.schedule(this::fillRoom, ROOM_POLL_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    /** First come, first served, or small messages would keep a large one out for good. */
    private void fillRoom() {
        for (Attempt next = waitingForRoom.peek(); next != null; next = waitingForRoom.peek()) {
            Clients clients = connector.current();
            if (clients == null) {
                next.end(Outcome.unavailable(timedOut()));
            } else if (!produce(next, clients)) {
                timer.schedule(this::fillRoom, ROOM_POLL_MILLIS, TimeUnit.MILLISECONDS);
                return;
            }
            waitingForRoom.remove();
        }
        full = false;
    }

    /** The producer's own timeout isn't enough: it doesn't run while the producer waits for its id, or is broken. */
    private void sweep() {
        underWay.removeIf(Attempt::hasEnded);
        long now = System.nanoTime();
        Map<String, Optional<Throwable>> lost = new HashMap<>();
        List<Attempt> held = new ArrayList<>();
        Clients counted = null;
        boolean connected = false;
        for (Attempt attempt : underWay) {
            Clients holder = attempt.holder;
            long age = now - attempt.began;
            boolean away = false;
            if (holder != null && age > Math.min(SLOW.toNanos(), timeout.toNanos())) {
                if (!holder.equals(counted)) {
                    holder.countSplits();
                    connected = !holder.isDisconnected();
                    counted = holder;
                }
                lost.computeIfAbsent(attempt.topic, holder.topics()::whyLost)
                        .ifPresent(reason -> attempt.end(Verdicts.of(reason)));
                away = connected && !attempt.hasEnded() && holder.partitions().findsAway(attempt);
            }
            if (away) {
                held.add(attempt);
            }
            // Where only a partition is away, the producer gets time to say so itself, and is kept if it does.
            if (age > timeout.toNanos() * (away ? 2 : 1) && !attempt.hasEnded()) {
                if (holder != null) {
                    connector.retire(holder, null);
                }
                attempt.end(away ? Verdicts.partitionAway(timedOut()) : Outcome.unavailable(timedOut()));
            }
        }
        if (held.size() > places / 2) {
            // They would leave the other partitions no place. The producer may still write them, which makes
            // duplicates.
            held.stream()
                    .filter(RecordSender::isSpare)
                    .forEach(attempt -> attempt.end(Verdicts.partitionAway(timedOut())));
        }
    }

    /** Whether another attempt will show when its partition is back. */
    private static boolean isSpare(Attempt attempt) {
        Clients holder = attempt.holder;
        return holder != null && !holder.partitions().admits(attempt);
    }

    private static TimeoutException timedOut() {
        return new TimeoutException("Kafka gave no answer in time. The message may or may not have been written");
    }

    /** With nothing to send, no timeout would ever stop them from reconnecting and logging. */
    private void dropIdleClientsWithoutBroker() {
        Clients clients = connector.current();
        if (clients != null && underWay.isEmpty() && clients.isOlderThan(IDLE_CHECK) && clients.isDisconnected()) {
            connector.retire(clients, null);
        }
    }

    void probe() throws Exception {
        connector.probe();
    }

    void close() {
        closed = true;
        connector.close(!underWay.stream().allMatch(Attempt::hasEnded));
        timer.shutdownNow();
        abandonAll();
    }

    private void abandonAll() {
        Outcome outcome = Outcome.unavailable(Connector.closedFailure());
        for (Attempt attempt = underWay.poll(); attempt != null; attempt = underWay.poll()) {
            attempt.end(outcome);
        }
    }
}
