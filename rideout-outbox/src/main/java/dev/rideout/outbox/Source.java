package dev.rideout.outbox;

import java.sql.SQLException;

/**
 * Tells a relay when to look at the outbox, so that it needn't poll. Messages are always read from the table: a source
 * that fails can delay one, but can't lose or reorder it. {@code rideout-cdc} has the source that reads the database's
 * log.
 *
 * <pre>{@code
 * Relay relay = Relay.builder(outbox).source(Cdc.of(url, user, password)).add(subscription).start();
 * }</pre>
 */
public interface Source {
    /** Throws if this can't work for the outbox in that schema. The relay then doesn't start. */
    void check(String schema) throws SQLException;

    /** Starts to follow the outbox for one relay, and returns at once. */
    Feed start(String schema, Watcher watcher);

    /** A source at work. */
    interface Feed extends AutoCloseable {
        /** Returns within a few seconds, whatever the database does. */
        @Override
        void close();
    }

    /** The relay's side. Any thread may call it, and only {@link #beat} blocks. */
    interface Watcher {
        /** Makes the relay look at the table at least once after this call. */
        void look();

        /**
         * Whether the relay may stop polling, which at first it may not. Say true only while every row that is or may
         * become visible will be followed by a {@link #look} that can see it.
         */
        void rest(boolean mayRest);

        /** {@code outbox_router} has been given this position. The relay looks until a query shows it. */
        void routed(long position);

        /**
         * Commits the insert and the deletion of a row in {@code outbox_claim}, on one of the outbox's own connections.
         * No query ever sees it, and a source that does knows that it follows the right server.
         *
         * @param token the row's {@code relay}, of up to 36 characters
         */
        void beat(String token) throws SQLException;

        /** The source has failed: the relay polls, and raises an alert unless one is open. */
        void lost(String reason);

        /** Ends the open alert, if there is one. */
        void restored(String message);
    }
}
