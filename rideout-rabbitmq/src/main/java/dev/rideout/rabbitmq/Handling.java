package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import dev.rideout.outbox.consume.Attempts;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes each delivery to its acknowledgement, which follows only a success or a confirmed copy. */
final class Handling {
    private static final Duration SLICE = Duration.ofMillis(50);
    private static final Logger LOG = LoggerFactory.getLogger(RetryingRabbitMqConsumer.class);
    private static final int MOST_REMEMBERED = 10_000;

    /** How far a message has come: its next attempt and when that is due, or else the verdict to carry out. */
    private record Progress(int attempt, Instant due, Attempts.@Nullable Verdict verdict) {}

    private final String name;
    private final Queues queues;
    private final boolean ordered;
    final Attempts attempts;
    private final Copier copier;
    private final Lanes lanes;
    private final Trouble copying;
    private final AtomicBoolean metLaterFormat = new AtomicBoolean();

    /** By fingerprint, for the messages whose connection ended under them. */
    private final Map<String, Progress> remembered = new LinkedHashMap<>();

    private volatile boolean stopping;

    Handling(String name, Queues queues, boolean ordered, Attempts attempts, Copier copier) {
        this.name = name;
        this.queues = queues;
        this.ordered = ordered;
        this.attempts = attempts;
        this.copier = copier;
        lanes = new Lanes("rideout-" + name);
        copying = new Trouble(name, "write retries and dead letters");
    }

    /** @param tier the retry queue that it came from, if any */
    void accept(Link link, Channel channel, Received message, Queues.@Nullable Tier tier) {
        // Any producer can write the header to the main queue, where it must not hold a message up.
        if (tier != null && message.isOfLaterFormat()) {
            if (!metLaterFormat.getAndSet(true)) {
                LOG.warn("{} leaves a retry in {} for an upgrade, since it {}", name, tier.queue(), Received.LATER);
            }
            return;
        }
        Turn turn = new Turn(link, channel, message, tier);
        String key = message.key();
        lanes.add(ordered && key != null ? "key " + key : turn.fingerprint, turn);
    }

    void linkEnded() {
        lanes.dropUnwanted();
    }

    /** Starts no further attempt, and interrupts those that outlast the patience. */
    void stop(Duration patience) {
        stopping = true;
        try {
            lanes.finish(patience);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        attempts.close();
        lanes.interrupt();
    }

    /** The pause after this many failures to subscribe. A policy without waits must not make that spin. */
    Duration reconnectWait(int failures) {
        Duration wait = attempts.policy().reconnect().next(failures, Duration.ZERO, ThreadLocalRandom.current());
        Duration least = SLICE.multipliedBy(Math.min(failures, 10));
        return wait.compareTo(least) < 0 ? least : wait;
    }

    private synchronized void remember(String fingerprint, Progress progress) {
        remembered.put(fingerprint, progress);
        if (remembered.size() > MOST_REMEMBERED) {
            remembered.remove(remembered.keySet().iterator().next());
        }
    }

    private synchronized @Nullable Progress recall(String fingerprint) {
        return remembered.remove(fingerprint);
    }

    private static void pause(Duration wait, BooleanSupplier wanted) throws InterruptedException {
        long start = System.nanoTime();
        for (Duration left = wait;
                left.compareTo(Duration.ZERO) > 0 && wanted.getAsBoolean();
                left = wait.minusNanos(System.nanoTime() - start)) {
            Thread.sleep(left.compareTo(SLICE) < 0 ? left.toMillis() + 1 : SLICE.toMillis());
        }
    }

    private final class Turn implements Lanes.Turn {
        private final Link link;
        private final Channel channel;
        private final Received message;
        private final String fingerprint;
        private Progress progress;

        Turn(Link link, Channel channel, Received message, Queues.@Nullable Tier tier) {
            this.link = link;
            this.channel = channel;
            this.message = message;
            fingerprint = message.fingerprint();
            if (tier == null) {
                progress = new Progress(1, Instant.EPOCH, null);
            } else {
                // Another machine's clock may have set the time.
                Instant latest = Instant.now().plus(tier.longest());
                Instant due = message.time(Received.DUE, Instant.EPOCH);
                progress = new Progress(message.count(Received.ATTEMPTS) + 1, due.isAfter(latest) ? latest : due, null);
            }
        }

        @Override
        public boolean isWanted() {
            return !stopping && link.isAlive();
        }

        @Override
        public void run() {
            if (!isWanted()) {
                return;
            }
            Progress earlier = message.envelope.isRedeliver() ? recall(fingerprint) : null;
            if (earlier != null) {
                progress = earlier;
            }
            try {
                if (!settle()) {
                    remember(fingerprint, progress);
                } else if (link.isAlive()) {
                    link.ask(connection -> {
                        channel.basicAck(message.envelope.getDeliveryTag(), false);
                        return true;
                    });
                } else if (message.identified) {
                    // Without an id, the next that looks like it may be another message.
                    remember(fingerprint, new Progress(progress.attempt(), Instant.EPOCH, new Attempts.Done()));
                }
            } catch (IOException | InterruptedException | RuntimeException | Error e) {
                // The key's next message must not pass this one, so all go back to the broker.
                link.end(e);
            }
        }

        /** Whether the message may be acknowledged. False only when it is no longer wanted. */
        private boolean settle() throws InterruptedException {
            while (true) {
                Attempts.Verdict verdict = progress.verdict();
                int attempt = progress.attempt();
                if (verdict == null) {
                    pause(Duration.between(Instant.now(), progress.due()), this::isWanted);
                    verdict = attempts.once(message.delivery(attempt), this::isWanted);
                }
                if (verdict instanceof Attempts.Park park) {
                    progress = new Progress(attempt, Instant.EPOCH, park);
                    return park(park);
                } else if (verdict instanceof Attempts.Retry retry) {
                    progress = new Progress(attempt + 1, Instant.now().plus(retry.after()), null);
                    if (!ordered && link.isAlive() && postpone(attempt, retry.after())) {
                        return true;
                    }
                } else {
                    return verdict instanceof Attempts.Done;
                }
            }
        }

        /** If the broker doesn't take the copy, the message waits here instead. */
        private boolean postpone(int attempt, Duration wait) {
            try {
                Optional<AMQP.BasicProperties> copy = Copies.retry(message, attempt, progress.due(), copier.frameMax());
                if (copy.isPresent()) {
                    copier.put(queues.retry(wait), copy.get(), message.body);
                    copying.over();
                }
                return copy.isPresent();
            } catch (IOException e) {
                failedToCopy(e);
                return false;
            }
        }

        private boolean park(Attempts.Park park) throws InterruptedException {
            boolean refused = false;
            for (int failures = 1; link.isAlive(); failures = Math.min(failures + 1, 1000)) {
                try {
                    if (refused) {
                        link.ask(connection -> Queues.ensure(connection, queues.dead()));
                    }
                    copier.put(queues.dead(), Copies.dead(message, name, park, copier.frameMax()), message.body);
                    copying.over();
                    attempts.parked(message.id, park);
                    return true;
                } catch (IOException e) {
                    refused = e instanceof Copier.RefusedException;
                    failedToCopy(e);
                }
                // Up to 5 s, since every message of the prefetch may be doing the same.
                pause(SLICE.multipliedBy(Math.min(failures * failures, 100)), this::isWanted);
                if (stopping) {
                    break;
                }
            }
            return false;
        }

        private void failedToCopy(IOException failure) {
            if (isWanted()) {
                copying.met(failure);
            }
        }
    }
}
