package dev.rideout.outbox;

import dev.rideout.CircuitHandle;
import dev.rideout.Clock;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.outbox.job.JobRunner;
import dev.rideout.outbox.job.JobTable;
import dev.rideout.outbox.job.JobType;
import dev.rideout.outbox.relay.DestinationRelay;
import dev.rideout.outbox.relay.Part;
import dev.rideout.outbox.relay.Route;
import dev.rideout.outbox.relay.Router;
import dev.rideout.outbox.slot.SlotWatch;
import dev.rideout.outbox.store.Dialect;
import dev.rideout.outbox.store.Registry;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Settings;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Delivers an outbox's messages and runs its jobs. Any number may run, in this process or others: they share the work,
 * and take over from one that dies. Its own threads are daemons, but those of a {@link Source} may not be: with
 * CDC, the process lives until the relay is closed.
 *
 * <pre>{@code
 * Relay relay = Relay.builder(outbox)
 *         .add(Subscription.handler("mail", delivery -> mailer.send(delivery.text())).topics("orders"))
 *         .start();
 * }</pre>
 */
public final class Relay implements AutoCloseable {
    private static final Duration LINGER = Duration.ofSeconds(5);
    private static final Duration LOOK_AGAIN = Duration.ofMillis(10);

    private final List<Part> parts;
    private final Duration stopTimeout;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Relay(List<Part> parts, Duration stopTimeout) {
        this.parts = parts;
        this.stopTimeout = stopTimeout;
    }

    /** Starts on a relay. It is woken at once by what is committed through this very {@link Outbox} object. */
    public static Builder builder(Outbox outbox) {
        return new Builder(outbox);
    }

    /** How many messages each destination has acknowledged to this relay, repeats included. It asks no database. */
    public Map<String, Long> delivered() {
        Map<String, Long> counts = new LinkedHashMap<>();
        for (Part part : parts) {
            if (part instanceof DestinationRelay destination) {
                counts.put(destination.name(), destination.delivered());
            }
        }
        return counts;
    }

    /** Lets attempts under way finish, stores their results, hands its share over, and closes its destinations. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            long deadline = System.nanoTime() + stopTimeout.toNanos();
            parts.forEach(Part::stop);
            parts.forEach(part -> part.close(deadline));
        }
    }

    /** The parts are asked in order, since a destination can only be done with what the router has routed. */
    private boolean awaitEnd() throws InterruptedException {
        while (true) {
            List<Part.Progress> progress = parts.stream().map(Part::progress).toList();
            if (!progress.contains(Part.Progress.WORKING)) {
                return !progress.contains(Part.Progress.STUCK);
            }
            Thread.sleep(LOOK_AGAIN.toMillis());
        }
    }

    /** Collects the parts of a {@link Relay}. */
    public static final class Builder {
        private final Outbox outbox;
        private final Map<String, Subscription> subscriptions = new LinkedHashMap<>();
        private final Map<String, Worker> workers = new LinkedHashMap<>();
        private final List<Listener> listeners = new ArrayList<>();
        private @Nullable Source source;
        private @Nullable Path journal;
        private Duration pollInterval = Duration.ofMillis(250);
        private Duration lease = Duration.ofSeconds(2);
        private Duration jobLease = JobRunner.DEFAULT_LEASE;
        private Duration stopTimeout = Duration.ofSeconds(5);

        private Builder(Outbox outbox) {
            this.outbox = outbox;
        }

        /** Adds a destination. From the start on, it gets every message of its topics that is committed. */
        public Builder add(Subscription subscription) {
            if (subscriptions.putIfAbsent(subscription.name, subscription) != null) {
                throw new IllegalArgumentException("The destination " + subscription.name + " was added twice.");
            }
            return this;
        }

        /** Adds the worker for one type of job. A relay takes up to 500. */
        public Builder add(Worker worker) {
            if (workers.size() == JobRunner.MOST_TYPES) {
                throw new IllegalArgumentException("A relay takes at most " + JobRunner.MOST_TYPES + " workers.");
            }
            // One query claims the jobs of every type, and this type would make it fail.
            outbox.store.schema().encoding().require("job type", worker.type);
            if (workers.putIfAbsent(worker.type, worker) != null) {
                throw new IllegalArgumentException("A worker for " + worker.type + " was added twice.");
            }
            return this;
        }

        /** Adds a listener for the events of every destination and worker. */
        public Builder listener(Listener listener) {
            listeners.add(listener);
            return this;
        }

        /** Journals the relay's own events, and those of each destination and worker whose policy names no journal. */
        public Builder journal(Path file) {
            journal = file;
            return this;
        }

        /**
         * Has the relay told of new messages, so that it needn't poll for them. Jobs are still polled for, and {@link
         * #runOnce} uses no source.
         */
        public Builder source(Source source) {
            this.source = source;
            return this;
        }

        /** The longest wait before an idle relay looks for messages from other processes: 250 ms by default. */
        public Builder pollInterval(Duration interval) {
            pollInterval = within("poll-interval", interval, Duration.ofMillis(1));
            return this;
        }

        /** How long after a relay has died or frozen the others take over: by default 2 s for messages, 30 s for jobs. */
        public Builder lease(Duration duration) {
            lease = within("lease", duration, Duration.ofMillis(200));
            jobLease = lease;
            return this;
        }

        /** How long {@link Relay#close} waits for attempts under way: 5 s by default. */
        public Builder stopTimeout(Duration timeout) {
            stopTimeout = within("stop-timeout", timeout, Duration.ZERO);
            return this;
        }

        /**
         * Registers the destinations and starts delivering. They may be down, but the database must answer now: if
         * this throws, nothing was started, and it can be called again.
         */
        public Relay start() throws SQLException {
            return start(false);
        }

        /**
         * Delivers what is waiting, runs the jobs that are due, and stops. Dead letters, the messages behind them and
         * jobs that are due later, such as those that have just failed, are left.
         *
         * @return false if other work is left too, because it stood still for 10 s
         */
        public boolean runOnce() throws SQLException, InterruptedException {
            try (Relay relay = start(true)) {
                return relay.awaitEnd();
            }
        }

        private Relay start(boolean once) throws SQLException {
            if (subscriptions.isEmpty() && workers.isEmpty()) {
                throw new IllegalStateException("A relay needs at least one destination or worker.");
            }
            if (!workers.isEmpty()) {
                outbox.store.autocommit(JobTable.FORMAT::version);
            }
            List<Part> parts = new ArrayList<>();
            Relay relay = new Relay(parts, stopTimeout);
            try {
                if (!subscriptions.isEmpty()) {
                    addMessageParts(parts, once);
                }
                if (!workers.isEmpty()) {
                    parts.add(jobRunner(once));
                }
                slotWatch(once).ifPresent(parts::add);
                parts.forEach(Part::start);
                return relay;
            } catch (SQLException | RuntimeException | Error e) {
                new Relay(parts, Duration.ZERO).close();
                throw e;
            }
        }

        private Part jobRunner(boolean once) {
            List<JobType> types = workers.values().stream()
                    .map(worker -> worker.asType(journaled(worker.policy)))
                    .toList();
            JobRunner.Settings settings = new JobRunner.Settings(pollInterval, jobLease, once, listeners);
            return new JobRunner(outbox.store, outbox.jobSignals, outbox.runningJobs, types, settings, Clock.system());
        }

        private void addMessageParts(List<Part> parts, boolean once) throws SQLException {
            Source used = once ? null : source;
            if (used != null) {
                used.check(outbox.store.schema().name());
            }
            Map<String, Set<String>> topics = new LinkedHashMap<>();
            subscriptions.forEach((name, subscription) -> topics.put(name, subscription.topics));
            Registry.Snapshot registry = outbox.store.transaction(sql -> Registry.register(sql, topics));

            List<DestinationRelay> destinations = new ArrayList<>();
            for (Subscription given : subscriptions.values()) {
                Registry.Entry wanted =
                        new Registry.Entry(registry.named(given.name).id(), given.name, given.topics);
                Route route =
                        new Route(wanted, given.destination, journaled(given.policy), given.maxInFlight, given.carryOn);
                DestinationRelay destination =
                        new DestinationRelay(route, outbox.store, listeners, lease, once ? Duration.ZERO : LINGER);
                destinations.add(destination);
                parts.add(destination);
            }
            Gate.Builder events =
                    Gate.builder("outbox", journaled(Policy.defaults())).kind(CircuitHandle.Kind.RELAY);
            listeners.forEach(events::listener);
            parts.add(
                    0,
                    new Router(
                            outbox.store,
                            outbox.messageSignals,
                            destinations,
                            events.build(),
                            pollInterval,
                            used,
                            once));
        }

        private Policy journaled(Policy policy) {
            return journal == null || policy.journal().isPresent()
                    ? policy
                    : policy.with(Map.of("journal", journal.toAbsolutePath().toString()));
        }

        /** A relay that reads the log replaces an old slot by itself. */
        private Optional<Part> slotWatch(boolean once) {
            boolean readsLog = source != null && !once && !subscriptions.isEmpty();
            if (readsLog || outbox.store.schema().dialect() != Dialect.POSTGRESQL) {
                return Optional.empty();
            }
            Gate.Builder alerts =
                    Gate.builder("outbox-slot", journaled(Policy.defaults())).kind(CircuitHandle.Kind.RELAY);
            listeners.forEach(alerts::listener);
            return Optional.of(new SlotWatch(outbox.store, alerts));
        }

        private static Duration within(String key, Duration value, Duration least) {
            Duration most = Duration.ofHours(1);
            if (value.compareTo(least) < 0 || value.compareTo(most) > 0) {
                throw Settings.invalid(key, Settings.text(value), "a duration from " + Settings.text(least) + " to 1h");
            }
            return value;
        }
    }
}
