package dev.rideout.outbox;

import dev.rideout.Clock;
import dev.rideout.outbox.consume.Fingerprints;
import dev.rideout.outbox.relay.Pruner;
import dev.rideout.outbox.store.ConnectionSource;
import dev.rideout.outbox.store.InboxTable;
import dev.rideout.outbox.store.Installation;
import dev.rideout.outbox.store.Opener;
import dev.rideout.outbox.store.Schema;
import dev.rideout.outbox.store.SharedId;
import dev.rideout.outbox.store.Sql;
import dev.rideout.outbox.store.Store;
import dev.rideout.outbox.store.Text;
import dev.rideout.spi.Settings;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Gives a message its effect once, however often it is delivered, by recording its id in the consumer's own
 * transaction. Make one for each database and share it between threads.
 *
 * <pre>{@code
 * Inbox inbox = Inbox.open(db.dataSource());
 * Handler ship = delivery -> db.transaction(connection ->
 *         inbox.once(connection, "shipping", delivery.id(), () -> insertShipment(connection, delivery)));
 * }</pre>
 */
public final class Inbox {
    private final Store store;
    private final Duration retention;
    private final Pruner pruner;

    private Inbox(Store store, Duration retention) {
        this.store = store;
        this.retention = retention;
        pruner = new Pruner(this::prune, Clock.system());
    }

    /** The effect of a message: changes on the same connection, which it neither commits nor rolls back. */
    @FunctionalInterface
    public interface Work<X extends Exception> {
        /** Makes the changes. */
        void run() throws X;
    }

    /** Opens the application's inbox, which is found and installed as {@linkplain Outbox#open an outbox} is. */
    public static Inbox open(DataSource dataSource) throws SQLException {
        return builder(dataSource).open();
    }

    /** Starts on an inbox with settings of its own. */
    public static Builder builder(DataSource dataSource) {
        return new Builder(dataSource);
    }

    /**
     * Runs the work unless this consumer has committed it for this message before. If another transaction is at it,
     * this waits for that one's end. If the work throws, it is undone, and the message is still to be done.
     *
     * @param consumer who is doing it. Each consumer gets each message once
     * @param messageId given {@code delivery.id()} itself in a consumer's handler, it also tells apart different messages
     *     to which their producer gave one id
     * @return whether the work ran
     * @throws IllegalStateException if the connection is in autocommit
     */
    public <X extends Exception> boolean once(Connection connection, String consumer, String messageId, Work<X> work)
            throws SQLException, X {
        Text.name("consumer's name", consumer);
        Text.name("message's id", messageId);
        if (connection.getAutoCommit()) {
            throw new IllegalStateException("The inbox works only inside a transaction, and this connection is in"
                    + " autocommit: the id and the work would not commit together. Nothing was done.");
        }
        pruner.nudge();
        Sql sql = new Sql(connection, store.schema());
        Savepoint before = connection.setSavepoint();
        byte[] fingerprint = Fingerprints.of(messageId);
        boolean first = fingerprint == null
                ? InboxTable.record(sql, consumer, messageId, retention)
                : new SharedId(consumer, messageId, fingerprint).record(sql, before, retention);
        if (first) {
            try {
                work.run();
            } catch (Exception | Error e) {
                // A caller who swallows this and commits must keep neither the id nor half of the work.
                undo(connection, before, e);
                throw e;
            }
        }
        connection.releaseSavepoint(before);
        return first;
    }

    /** If that fails the transaction is lost anyway, and the id with it. */
    private static void undo(Connection connection, Savepoint before, Throwable why) {
        try {
            connection.rollback(before);
            connection.releaseSavepoint(before);
        } catch (SQLException e) {
            // A connection that has failed for good may throw the same exception again.
            if (!e.equals(why)) {
                why.addSuppressed(e);
            }
        }
    }

    /** Deletes the ids whose time is over, and returns how many. {@link #once} has that done in the background. */
    public long prune() throws SQLException {
        return InboxTable.prune(store.impatient());
    }

    /** Collects the settings of an {@link Inbox}. */
    public static final class Builder {
        private final DataSource dataSource;
        private @Nullable String schema;
        private @Nullable String application;
        private Duration retention = Duration.ofDays(30);

        private Builder(DataSource dataSource) {
            this.dataSource = dataSource;
        }

        /**
         * Where the table is. On MariaDB and MySQL that is a database, which may be the application's own. Applications
         * that name the same schema share the inbox.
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

        /** How long an id is kept: 30 days by default. A message that comes again after that has its effect again. */
        public Builder retention(Duration time) {
            if (time.toMillis() < 1 || time.toDays() > 36_500) {
                throw Settings.invalid("retention", time.toString(), "a duration from 1ms to 100 years");
            }
            retention = time;
            return this;
        }

        /** Connects, and installs or migrates the table if need be. Other instances may be doing the same. */
        public Inbox open() throws SQLException {
            Store store = new Opener(new Installation(List.of(InboxTable.FORMAT)), schema, application)
                    .open(ConnectionSource.toCallersDatabase(dataSource));
            return new Inbox(store, retention);
        }
    }
}
