package dev.rideout.spring.messaging;

import dev.rideout.Listener;
import dev.rideout.spring.setup.Sections;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Runs the Kafka and RabbitMQ consumers while the context runs. */
final class Consumers implements SmartLifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(Consumers.class);
    private static final String PREFIX = "rideout.consumers";

    private final ApplicationContext context;
    private final Handlers handlers;
    private final ObjectProvider<Listener> listeners;
    private final List<Runnable> stops = new CopyOnWriteArrayList<>();
    private volatile boolean running;

    Consumers(ApplicationContext context, Handlers handlers, ObjectProvider<Listener> listeners) {
        this.context = context;
        this.handlers = handlers;
        this.listeners = listeners;
    }

    @Override
    public void start() {
        if (running) {
            return;
        }
        // None starts until all are checked: their threads would keep a process alive that has failed to start.
        List<Supplier<Runnable>> starts = new ArrayList<>();
        Set<String> handled = new HashSet<>();
        for (Handlers.Found found : handlers.kafka()) {
            handled.add(Sections.uniform(found.name()));
            plan(found, Brokers::kafka, "properties.*").ifPresent(starts::add);
        }
        for (Handlers.Found found : handlers.rabbitMq()) {
            handled.add(Sections.uniform(found.name()));
            plan(found, Brokers::rabbitMq, "prefetch").ifPresent(starts::add);
        }
        for (String name : new Sections(context.getEnvironment()).names(PREFIX)) {
            if (!handled.contains(Sections.uniform(name))) {
                section(name, "properties.*", "prefetch").policy();
                LOG.warn("{}.{} has no effect: no handler has that group or queue", PREFIX, name);
            }
        }
        try {
            starts.forEach(start -> stops.add(start.get()));
        } catch (RuntimeException e) {
            stop();
            throw e;
        }
        running = true;
    }

    private Optional<Supplier<Runnable>> plan(
            Handlers.Found found, Function<ApplicationContext, Brokers> brokers, String ownKey) {
        Section settings = section(found.name(), ownKey);
        if (!settings.flag("enabled", true)) {
            return Optional.empty();
        }
        return Optional.of(found.checked(() -> brokers.apply(context)
                .consumer(found, settings, listeners.orderedStream().toList())));
    }

    private Section section(String name, String... more) {
        String[] keys = Stream.concat(Stream.of("enabled", "ordered", "stop-timeout", "policy.*"), Stream.of(more))
                .toArray(String[]::new);
        return Section.named(context.getEnvironment(), PREFIX, name, keys);
    }

    /** Stops all at once, so that their stop timeouts don't add up. */
    @Override
    public void stop() {
        CompletableFuture<?>[] ends = stops.stream()
                .map(stop ->
                        CompletableFuture.runAsync(stop, work -> new Thread(work, "rideout-consumer-stop").start()))
                .toArray(CompletableFuture<?>[]::new);
        stops.clear();
        running = false;
        CompletableFuture.allOf(ends).join();
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return Messaging.PHASE + 4096;
    }
}
