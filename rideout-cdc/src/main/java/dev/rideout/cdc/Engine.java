package dev.rideout.cdc;

import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** One run of Debezium Engine, from the log's present end. It stores no offset and never retries. */
final class Engine {
    private static final Duration WHILE_STARTING = Duration.ofMillis(50);
    private static final Duration LONGEST_STOP = Duration.ofSeconds(2);

    private final DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine;
    private final Thread thread;
    private volatile boolean polling;

    /** {@code ended} gets the failure, if there was one. */
    Engine(
            String schema,
            ChangeLog.Tap tap,
            Pace pace,
            Consumer<List<Change>> changes,
            Consumer<@Nullable Throwable> ended) {
        engine = DebeziumEngine.create(Connect.class)
                .using(properties(schema, tap, pace))
                .using(Engine.class.getClassLoader())
                .using((success, message, failure) -> ended.accept(failure))
                .using(new DebeziumEngine.ConnectorCallback() {
                    @Override
                    public void pollingStarted() {
                        polling = true;
                    }
                })
                .notifying((events, committer) -> {
                    List<Change> batch = new ArrayList<>();
                    events.forEach(event -> read(event.value()).ifPresent(batch::add));
                    changes.accept(batch);
                    // This is what lets PostgreSQL's slot advance.
                    for (ChangeEvent<SourceRecord, SourceRecord> event : events) {
                        committer.markProcessed(event);
                    }
                    committer.markBatchFinished();
                })
                .build();
        thread = Follower.daemon("engine", engine);
    }

    void start() {
        thread.start();
    }

    boolean hasStarted() {
        return polling;
    }

    /** On a silent connection, the engine ends only at the socket's timeout. The next stream needn't wait for that. */
    void stop() throws InterruptedException {
        Thread closer = Follower.daemon("closer", this::close);
        closer.start();
        closer.join(LONGEST_STOP.toMillis());
    }

    /** Returns whether the engine has ended. */
    boolean awaitEnd(Duration longest) throws InterruptedException {
        TimeUnit.NANOSECONDS.timedJoin(thread, longest.toNanos());
        return !thread.isAlive();
    }

    private void close() {
        while (thread.isAlive()) {
            // Closed while it starts, it would refuse, or leave connections open.
            if (polling) {
                try {
                    engine.close();
                } catch (IOException | IllegalStateException e) {
                    Follower.LOG.trace("The engine is stopping already");
                }
                return;
            }
            LockSupport.parkNanos(WHILE_STARTING.toNanos());
        }
    }

    private static Optional<Change> read(SourceRecord record) {
        if (!(record.value() instanceof Struct event) || event.schema().field("op") == null) {
            return Optional.empty();
        }
        Struct after = event.getStruct("after");
        return Optional.ofNullable(
                switch (event.getStruct("source").getString("table") + " " + event.getString("op")) {
                    case "outbox c" -> new Change.Added(after.getInt64("seq"));
                    case "outbox d" ->
                        new Change.Taken(event.getStruct("before").getInt64("seq"));
                    case "outbox t" -> new Change.Emptied();
                    case "outbox_router u" -> new Change.Routed(after.getInt64("last_pos"));
                    case "outbox_claim c" -> new Change.Beat(after.getString("relay"));
                    default -> null;
                });
    }

    private static Properties properties(String schema, ChangeLog.Tap tap, Pace pace) {
        // Engines of one name would fight over their JMX beans.
        String name = "rideout-" + UUID.randomUUID();
        Properties properties = new Properties();
        properties.putAll(Map.of(
                "name",
                name,
                "topic.prefix",
                name,
                "offset.storage",
                "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
                "offset.flush.interval.ms",
                Long.toString(pace.interval().toMillis()),
                "snapshot.mode",
                "no_data",
                "errors.max.retries",
                "0",
                "record.processing.threads",
                "1",
                "table.include.list",
                schema + "\\.outbox(_router|_claim)?",
                // No payload gets into the queue, so its length bounds its memory.
                "column.include.list",
                schema + "\\.(outbox\\.seq|outbox_router\\.last_pos|outbox_claim\\.relay)"));
        properties.putAll(Map.of(
                "max.batch.size", "1024",
                "max.queue.size", "4096",
                "poll.interval.ms", "2",
                "skipped.operations", "none",
                "tombstones.on.delete", "false",
                "extended.headers.enabled", "false"));
        properties.putAll(tap.settings());
        properties.put("database.hostname", tap.link().host().name());
        properties.put("database.port", Integer.toString(tap.link().host().port()));
        return properties;
    }
}
