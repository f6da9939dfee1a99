package dev.rideout.micrometer;

import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Status;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Meters for what waits in an outbox, and for what its relays in this process deliver. The database is asked only when
 * the meters are read, and at most every 10 s. While it is away they keep their last values, and a reader waits half a
 * second at most.
 *
 * <pre>{@code
 * OutboxMeters meters = OutboxMeters.of(registry, "shop", outbox).watch(relay);
 * }</pre>
 */
public final class OutboxMeters implements AutoCloseable {
    private record Series(Metric metric, Tags tags) {}

    private final Meters meters;
    private final Sampler sampler;
    private final Names destinations = new Names(Names.MOST_DEPENDENCIES);
    private final Names jobs = new Names(Names.MOST_DEPENDENCIES);
    private final CopyOnWriteArrayList<Relay> relays = new CopyOnWriteArrayList<>();
    private final ReentrantLock lock = new ReentrantLock();
    private final Set<Series> known = new HashSet<>();
    private final List<Meter> registered = new ArrayList<>();
    private volatile Map<Series, Double> values = Map.of();
    private boolean closed;

    OutboxMeters(MeterRegistry registry, String name, Callable<Status> query, LongSupplier nanoTime) {
        if (registry.find(Metric.STATUS_AGE.id).tag("outbox", name).meter() != null) {
            throw new IllegalArgumentException(
                    "The registry has meters for an outbox named " + name + ". Close them, or choose another name.");
        }
        meters = new Meters(registry, Tags.of("outbox", name), this);
        sampler = new Sampler(query, this::take, nanoTime);
        registered.add(meters.gauge(Metric.STATUS_AGE, Tags.empty(), () -> {
            sampler.refresh();
            return sampler.ageSeconds();
        }));
        sampler.refresh();
    }

    /**
     * Registers the meters, and counts the outbox for the first time.
     *
     * @param name the value of the tag {@code outbox}: the same in every process that uses this outbox
     * @throws IllegalArgumentException if the registry has open meters of this name
     */
    public static OutboxMeters of(MeterRegistry registry, String name, Outbox outbox) {
        return new OutboxMeters(registry, name, outbox::status, System::nanoTime);
    }

    /** Adds a relay's deliveries to the count. It is remembered until these meters are closed. */
    public OutboxMeters watch(Relay relay) {
        relays.addIfAbsent(relay);
        for (String destination : relay.delivered().keySet()) {
            String tag = destinations.tag(destination);
            var series = new Series(Metric.DELIVERED, Tags.of("dependency", tag));
            register(series, () -> meters.counter(series.metric, series.tags, () -> delivered(tag)));
        }
        return this;
    }

    /** Takes the meters out of the registry. */
    @Override
    public void close() {
        sampler.close();
        lock.lock();
        try {
            closed = true;
            registered.forEach(meters.registry()::remove);
            registered.clear();
        } finally {
            lock.unlock();
        }
    }

    private double delivered(String tag) {
        return relays.stream()
                .flatMap(relay -> relay.delivered().entrySet().stream())
                .filter(count -> destinations.tag(count.getKey()).equals(tag))
                .mapToDouble(Map.Entry::getValue)
                .sum();
    }

    private void take(Status status) {
        Map<Series, Double> found = new HashMap<>();
        for (Status.Backlog backlog : status.destinations()) {
            Tags tags = Tags.of("dependency", destinations.tag(backlog.destination()));
            sum(found, Metric.BACKLOG, tags, backlog.messages());
            sum(found, Metric.DEAD_LETTERS, tags, backlog.deadLetters());
            sum(found, Metric.PARKED_KEYS, tags, backlog.parkedKeys());
            longest(found, Metric.BACKLOG_AGE, tags, backlog.oldest());
        }
        for (Status.Jobs type : status.jobs()) {
            // The name of the type's circuit.
            Tags tags = Tags.of("dependency", jobs.tag("jobs/" + type.type()));
            sum(found, Metric.JOBS_WAITING, tags, type.waiting());
            sum(found, Metric.JOBS_RUNNING, tags, type.running());
            sum(found, Metric.JOBS_DEAD, tags, type.deadLetters());
            longest(found, Metric.JOBS_OVERDUE, tags, type.oldest());
        }
        long unwanted =
                status.unwanted().stream().mapToLong(Status.Unwanted::messages).sum();
        sum(found, Metric.UNWANTED, Tags.empty(), unwanted);
        values = found;
        for (Series series : found.keySet()) {
            register(series, () -> meters.gauge(series.metric, series.tags, () -> read(series)));
        }
    }

    /** A destination or a type that is gone has nothing waiting. */
    private double read(Series series) {
        sampler.refresh();
        return values.getOrDefault(series, 0.0);
    }

    private void register(Series series, Supplier<Meter> meter) {
        lock.lock();
        try {
            if (!closed && known.add(series)) {
                registered.add(meter.get());
            }
        } finally {
            lock.unlock();
        }
    }

    private static void sum(Map<Series, Double> found, Metric metric, Tags tags, long count) {
        found.merge(new Series(metric, tags), (double) count, Double::sum);
    }

    private static void longest(Map<Series, Double> found, Metric metric, Tags tags, Duration age) {
        found.merge(new Series(metric, tags), age.toMillis() / 1e3, Math::max);
    }
}
