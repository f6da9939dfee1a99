package dev.rideout.benchmarks;

import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Outbox;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.KafkaServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;

/** A PostgreSQL server that really syncs its commits, and a Kafka broker. Each measurement gets a scene of its own. */
final class Stage implements AutoCloseable {
    static final int PARTITIONS = 4;
    static final int PAYLOAD_BYTES = 256;

    final PostgresServer postgres = PostgresServer.launch(
            Map.of("fsync", "on", "wal_level", "logical", "shared_buffers", "256MB", "max_wal_size", "4GB"));
    final KafkaServer kafka = KafkaServer.launch();
    private int scenes;

    Map<String, Object> kafkaSettings() {
        return Map.of("bootstrap.servers", kafka.bootstrapServers());
    }

    /** Makes a fresh topic, and returns its name. */
    String topic() throws InterruptedException, ExecutionException {
        String name = "scene_" + ++scenes;
        try (Admin admin = Admin.create(kafkaSettings())) {
            admin.createTopics(List.of(new NewTopic(name, PARTITIONS, (short) 1)))
                    .all()
                    .get();
        }
        return name;
    }

    Scene scene() throws SQLException, InterruptedException, ExecutionException {
        String name = topic();
        postgres.createDatabase(name);
        Database db = Database.open(
                postgres.url(postgres.port(), name),
                postgres.admin().name(),
                postgres.admin().password());
        return new Scene(this, name, db, Outbox.open(db.dataSource()));
    }

    @Override
    public void close() {
        kafka.close();
        postgres.close();
    }

    /** A fresh database with an outbox, and a fresh topic. Both have this name. */
    record Scene(Stage stage, String name, Database db, Outbox outbox) implements AutoCloseable {
        /** Adds messages by plain SQL, a thousand in each transaction, and leaves no dirty page for the measurement. */
        void load(String topic, int messages, int keys) throws SQLException {
            try (Connection connection = stage.postgres.connect(name, stage.postgres.admin());
                    Statement statement = connection.createStatement()) {
                for (int from = 0; from < messages; from += 1000) {
                    statement.execute(
                            """
                            INSERT INTO rideout.outbox (aggregatetype, aggregateid, type, payload)
                            SELECT '%s', 'key-' || n %% %d, 'Event', convert_to(repeat(md5(n::text), %d), 'UTF8')
                            FROM generate_series(%d, %d) n""".formatted(topic, keys, PAYLOAD_BYTES / 32, from, Math.min(from + 1000, messages) - 1));
                }
                statement.execute("CHECKPOINT");
            }
        }

        /** Waits until a running relay has moved all messages to the queues, and vacuums what that leaves behind. */
        void awaitRouted() throws SQLException, InterruptedException {
            try (Connection connection = stage.postgres.connect(name, stage.postgres.admin());
                    Statement statement = connection.createStatement()) {
                for (int look = 0; look < 3000; look++) {
                    try (ResultSet rows = statement.executeQuery("SELECT MAX(seq) FROM rideout.outbox")) {
                        if (rows.next() && rows.getObject(1) == null) {
                            statement.execute("VACUUM ANALYZE");
                            return;
                        }
                    }
                    Thread.sleep(100);
                }
            }
            throw new IllegalStateException("The relay did not empty the outbox");
        }

        @Override
        public void close() throws SQLException {
            db.close();
            // Or its vacuum would run during the next measurement.
            try (Connection connection = stage.postgres.connect(DatabaseServer.DATABASE, stage.postgres.admin());
                    Statement statement = connection.createStatement()) {
                statement.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
                statement.execute("DROP DATABASE " + name + " WITH (FORCE)");
            }
        }
    }
}
