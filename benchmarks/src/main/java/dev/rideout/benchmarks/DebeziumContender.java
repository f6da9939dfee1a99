package dev.rideout.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Debezium Engine, tuned: large batches, a short poll, no transforms and no JSON. It waits for the broker once a batch,
 * before it commits the batch's offset, and deletes no rows.
 */
final class DebeziumContender implements Contender, AutoCloseable {
    static final int BATCH = 8192;

    private final Path offsets;

    DebeziumContender() throws IOException {
        offsets = Files.createTempFile("offsets", null);
    }

    @Override
    public String name() {
        return "Debezium Engine";
    }

    /** It can come back to a position only after it has stored one. */
    @Override
    public void subscribe(Stage.Scene scene) throws Exception {
        Acks acks = new Acks(1);
        try (AutoCloseable running = start(scene, acks)) {
            scene.load(scene.name(), 1, 1);
            acks.await();
        }
    }

    @Override
    public AutoCloseable start(Stage.Scene scene, Acks acks) throws Exception {
        Map<String, Object> settings = new HashMap<>(scene.stage().kafkaSettings());
        settings.putAll(Map.of("batch.size", 65_536, "linger.ms", 5));
        Producer<byte[], byte[]> producer =
                new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        CountDownLatch polling = new CountDownLatch(1);
        DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine = DebeziumEngine.create(Connect.class)
                .using(properties(scene))
                .using(new DebeziumEngine.ConnectorCallback() {
                    @Override
                    public void pollingStarted() {
                        polling.countDown();
                    }
                })
                .notifying((events, committer) -> {
                    publish(events, producer, acks);
                    for (ChangeEvent<SourceRecord, SourceRecord> event : events) {
                        committer.markProcessed(event);
                    }
                    committer.markBatchFinished();
                })
                .build();
        Thread thread = new Thread(engine);
        thread.start();
        if (!polling.await(1, TimeUnit.MINUTES)) {
            throw new IllegalStateException("Debezium did not start");
        }
        awaitStreaming(scene);
        return () -> {
            engine.close();
            thread.join();
            producer.close();
        };
    }

    private static void awaitStreaming(Stage.Scene scene) throws Exception {
        for (int look = 0; look < 600; look++) {
            boolean streaming = scene.db().read(connection -> {
                try (var statement = connection.createStatement();
                        var rows = statement.executeQuery(
                                "SELECT 1 FROM pg_stat_replication WHERE state IN ('catchup', 'streaming')")) {
                    return rows.next();
                }
            });
            if (streaming) {
                return;
            }
            Thread.sleep(100);
        }
        throw new IllegalStateException("Debezium did not begin to stream");
    }

    private static void publish(
            List<ChangeEvent<SourceRecord, SourceRecord>> events, Producer<byte[], byte[]> producer, Acks acks) {
        for (ChangeEvent<SourceRecord, SourceRecord> event : events) {
            Struct row = ((Struct) event.value().value()).getStruct("after");
            ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(
                    row.getString("aggregatetype"),
                    row.getString("aggregateid").getBytes(UTF_8),
                    row.getBytes("payload"));
            record.headers().add("id", row.getString("id").getBytes(UTF_8));
            record.headers().add("type", row.getString("type").getBytes(UTF_8));
            var unused = producer.send(record, (written, failure) -> {
                if (failure == null) {
                    acks.count();
                }
            });
        }
        producer.flush();
    }

    private Properties properties(Stage.Scene scene) {
        var postgres = scene.stage().postgres;
        Properties properties = new Properties();
        properties.putAll(Map.of(
                "name", scene.name(),
                "topic.prefix", scene.name(),
                "connector.class", "io.debezium.connector.postgresql.PostgresConnector",
                "database.hostname", "127.0.0.1",
                "database.port", Integer.toString(postgres.port()),
                "database.user", postgres.admin().name(),
                "database.password", postgres.admin().password(),
                "database.dbname", scene.name(),
                "plugin.name", "pgoutput",
                "offset.storage.file.filename", offsets.toString()));
        properties.putAll(Map.of(
                "table.include.list", "rideout.outbox",
                "publication.autocreate.mode", "filtered",
                "snapshot.mode", "no_data",
                "poll.interval.ms", "5",
                "max.batch.size", Integer.toString(BATCH),
                "max.queue.size", "32768",
                "offset.flush.interval.ms", "1000"));
        return properties;
    }

    @Override
    public void close() throws IOException {
        Files.delete(offsets);
    }
}
