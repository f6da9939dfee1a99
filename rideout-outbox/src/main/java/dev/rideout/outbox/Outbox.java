package dev.rideout.outbox;

import dev.rideout.outbox.job.Cancellation;
import dev.rideout.outbox.job.JobTable;
import dev.rideout.outbox.job.RunningJobs;
import dev.rideout.outbox.relay.Signals;
import dev.rideout.outbox.store.Census;
import dev.rideout.outbox.store.ConnectionSource;
import dev.rideout.outbox.store.DeadTable;
import dev.rideout.outbox.store.Encoding;
import dev.rideout.outbox.store.Headers;
import dev.rideout.outbox.store.MessageTables;
import dev.rideout.outbox.store.Opener;
import dev.rideout.outbox.store.OwnDatabase;
import dev.rideout.outbox.store.Schema;
import dev.rideout.outbox.store.Sql;
import dev.rideout.outbox.store.Store;
import dev.rideout.outbox.store.Text;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Adds messages in your own transactions, for a {@link Relay} to deliver: at least once, and in order per key. Make one
 * for each database and share it between threads.
 *
 * <pre>{@code
 * Outbox outbox = Outbox.open(db.dataSource());
 * db.transaction(connection -> {
 *     insertOrder(connection, order);
 *     return outbox.add(connection, Message.to("orders").key(customerId).type("OrderPlaced").payload(json));
 * });
 * }</pre>
 */
public final class Outbox {
    private static final int DEFAULT_MAX_SIZE = 1_000_000;

    final Store store;
    final Signals messageSignals = new Signals();
    final Signals jobSignals = new Signals();
    final RunningJobs runningJobs = new RunningJobs();
    private final OwnDatabase database;
    private final int maxSize;

    private Outbox(Store store, OwnDatabase database, int maxSize) {
        this.database = database;
        this.store = store;
        this.maxSize = maxSize;
    }

    /**
     * Opens the application's outbox, and installs or migrates its tables if need be. They are in the schema {@code
     * rideout}, or on MariaDB and MySQL in the URL's database.
     *
     * @throws SQLException with SQLState 55000 if they belong to another application
     */
    public static Outbox open(DataSource dataSource) throws SQLException {
        return builder(dataSource).open();
    }

    /** Starts on an outbox with settings of its own. Relays and commands borrow their connections from the source. */
    public static Builder builder(DataSource dataSource) {
        return new Builder(dataSource);
    }

    /**
     * Adds a message in the connection's open transaction, and returns the id that every delivery will carry.
     *
     * @throws IllegalStateException if the connection is in autocommit, or leads to another database
     * @throws IllegalArgumentException if the message is too large, or has a name that the database's encoding can't hold
     */
    public String add(Connection connection, Message message) throws SQLException {
        return add(connection, List.of(message)).get(0);
    }

    /** Adds messages in this order, as one batch. If one is refused, none is written. */
    public List<String> add(Connection connection, List<Message> messages) throws SQLException {
        Sql sql = joining(connection, "message");
        List<String> ids = new ArrayList<>();
        List<@Nullable Object[]> rows = new ArrayList<>();
        for (Message message : messages) {
            String headers = checkedHeaders(message, "message");
            String id = UUID.randomUUID().toString();
            ids.add(id);
            rows.add(new @Nullable Object[] {id, message.topic, message.key, message.type, headers, message.payload});
        }
        sql.batch("""
                INSERT INTO {schema}.outbox (id, aggregatetype, aggregateid, type, headers, payload)
                VALUES ({uuid_parameter}, ?, ?, ?, ?, ?)""", rows);
        messageSignals.added(connection);
        return ids;
    }

    /**
     * Adds a job in the connection's open transaction.
     *
     * @return false if it was dropped, because a job with its type and unique key is waiting for its first run. That
     *     job then doesn't start before this transaction has ended
     * @throws IllegalStateException if the connection is in autocommit, or leads to another database
     * @throws IllegalArgumentException if the job is too large, or has a name that the database's encoding can't hold
     */
    public boolean add(Connection connection, Job job) throws SQLException {
        return schedule(connection, job).isPresent();
    }

    /** As {@link #add(Connection, Job)}, and returns the id to {@link #cancel} it by, or nothing if it was dropped. */
    public Optional<String> schedule(Connection connection, Job job) throws SQLException {
        Sql sql = joining(connection, "job");
        Message content = job.content;
        String id = UUID.randomUUID().toString();
        String headers = checkedHeaders(content, "job");
        boolean added = JobTable.add(
                sql, new JobTable.NewJob(id, content.topic, content.key, headers, content.payload, job.delay, job.at));
        // Also after a drop, since a relay may have passed over the locked job.
        jobSignals.added(connection);
        return added ? Optional.of(id) : Optional.empty();
    }

    /**
     * Deletes a job that is waiting for a run, its first or a later one, in the connection's open transaction.
     *
     * @return false if there is no such job, or it is running or a dead letter
     * @throws IllegalStateException if the connection is in autocommit
     */
    public boolean cancel(Connection connection, String type, String id) throws SQLException {
        return Cancellation.byId(joining(connection, "cancellation"), Job.checkedType(type), id);
    }

    /** As {@link #cancel}, for every waiting job that was added with this unique key. */
    public boolean cancelByKey(Connection connection, String type, String uniqueKey) throws SQLException {
        return Cancellation.byKey(
                joining(connection, "cancellation"), Job.checkedType(type), Job.checkedKey(uniqueKey));
    }

    /**
     * Completes a running job in its handler's own transaction, so that what this writes takes effect exactly once. Above
     * READ COMMITTED, make it the transaction's first statement.
     *
     * <pre>{@code
     * Worker.of("charge", job -> db.transaction(connection -> {
     *     outbox.complete(connection, job);
     *     return charge(connection, job.text());
     * }));
     * }</pre>
     *
     * @param job the very object that a relay on this outbox gave to the handler
     * @throws SQLException with SQLState 55000 if this run has lost its claim. The transaction is then rolled back
     * @throws IllegalStateException if the connection is in autocommit
     * @throws IllegalArgumentException if the job isn't running in such a relay
     */
    public void complete(Connection connection, Delivery job) throws SQLException {
        runningJobs.complete(joining(connection, "job's completion"), job);
    }

    /** The schema that the tables are in. */
    public String schema() {
        return store.schema().name();
    }

    /** Counts what waits. It reads the whole backlog, so don't call it in a tight loop. */
    public Status status() throws SQLException {
        return store.autocommit(Census::take);
    }

    /** All dead letters, to be narrowed down. */
    public DeadLetters deadLetters() {
        return new DeadLetters(new DeadTable(store, null, null, null));
    }

    /** The changes to destinations that no relay makes by itself. */
    public Destinations destinations() {
        return new Destinations(store);
    }

    private Sql joining(Connection connection, String noun) throws SQLException {
        if (connection.getAutoCommit()) {
            throw new IllegalStateException("The outbox adds only inside a transaction, and this connection is in"
                    + " autocommit: your rows and the " + noun + " would not commit together. Nothing was written.");
        }
        Sql sql = new Sql(connection, store.schema());
        database.require(sql, noun);
        return sql;
    }

    private @Nullable String checkedHeaders(Message message, String noun) {
        Encoding encoding = store.schema().encoding();
        encoding.require("topic or job type", message.topic);
        encoding.require("key", message.key);
        encoding.require("type", message.type);
        String json = Headers.write(message.headers);
        String headers = json == null ? null : encoding.escape(json);
        int headerBytes = headers == null ? 0 : headers.getBytes(StandardCharsets.UTF_8).length;
        // H2 counts two bytes for each character.
        if (2 * headerBytes > MessageTables.LARGEST_HEADERS) {
            throw tooLarge(noun + "'s headers have", headerBytes, MessageTables.LARGEST_HEADERS / 2);
        }
        if ((long) message.payload.length + headerBytes > maxSize) {
            throw tooLarge(noun + "'s payload and headers have", (long) message.payload.length + headerBytes, maxSize);
        }
        return headers;
    }

    private static IllegalArgumentException tooLarge(String what, long bytes, int limit) {
        return new IllegalArgumentException(
                "The " + what + " " + bytes + " bytes, and the limit is " + limit + ". Nothing was written.");
    }

    /** Collects the settings of an {@link Outbox}. */
    public static final class Builder {
        private final DataSource dataSource;
        private @Nullable String schema;
        private @Nullable String application;
        private int maxSize = DEFAULT_MAX_SIZE;

        private Builder(DataSource dataSource) {
            this.dataSource = dataSource;
        }

        /**
         * Where the tables are. On MariaDB and MySQL that is a database, which may be the application's own. Applications
         * that name the same schema share the outbox.
         */
        public Builder schema(String name) {
            schema = Schema.checkName(name);
            return this;
        }

        /**
         * The application's name, which tells it from another that has the same database and current schema. The tables
         * belong to the first name that opens them, and another is refused unless it names a {@link #schema}.
         */
        public Builder application(String name) {
            application = Text.name("name of an application", name);
            return this;
        }

        /** The most bytes of payload and headers: 1,000,000 by default, which Kafka's defaults take, and up to 8 MiB. */
        public Builder maxSize(int bytes) {
            if (bytes < 1 || bytes > MessageTables.LARGEST_PAYLOAD) {
                throw new IllegalArgumentException(
                        "maxSize must be from 1 to " + MessageTables.LARGEST_PAYLOAD + " bytes, not " + bytes);
            }
            maxSize = bytes;
            return this;
        }

        /** Connects, and installs or migrates the tables if need be. Other instances may be doing the same. */
        public Outbox open() throws SQLException {
            Store store =
                    new Opener(OutboxSchema.ALL, schema, application).open(ConnectionSource.toOneDatabase(dataSource));
            return new Outbox(store, OwnDatabase.of(store), maxSize);
        }
    }
}
