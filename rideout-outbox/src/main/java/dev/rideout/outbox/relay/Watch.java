package dev.rideout.outbox.relay;

import dev.rideout.Event;
import dev.rideout.Event.Alert.Kind;
import dev.rideout.outbox.Source;
import dev.rideout.outbox.store.Store;
import dev.rideout.spi.Gate;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Turns what a source says into the router's next look. A commit can be in the log before a query sees it, so a position
 * from the source is only ever waited for: a destination that was given it would scan past rows that it can't see yet.
 */
final class Watch implements Source.Watcher {
    private final Source source;
    private final Store store;
    private final Poll poll;
    private final Gate events;
    private volatile Source.@Nullable Feed feed;
    private boolean mayRest;
    private boolean alerted;
    private long awaited;
    private long seen;

    Watch(Source source, Store store, Poll poll, Gate events) {
        this.source = source;
        this.store = store;
        this.poll = poll;
        this.events = events;
    }

    void start() {
        feed = source.start(store.schema().name(), this);
    }

    void close() {
        Source.Feed started = feed;
        if (started != null) {
            started.close();
        }
    }

    /** A query has shown this position. */
    synchronized void saw(long position) {
        if (position != seen) {
            // Another relay may be the one that is told first, and then this one never finds work to route.
            poll.found();
        }
        seen = position;
        update();
    }

    @Override
    public void look() {
        poll.now();
    }

    @Override
    public synchronized void rest(boolean mayRest) {
        this.mayRest = mayRest;
        update();
    }

    @Override
    public synchronized void routed(long position) {
        awaited = position;
        if (seen < position) {
            poll.soon();
        }
        update();
    }

    @Override
    public void beat(String token) throws SQLException {
        // No destination has the number 0.
        store.transaction(sql -> {
            sql.update(
                    "INSERT INTO {schema}.outbox_claim (destination, relay, lanes, beat, expires_ms) VALUES (0, ?, 0, 0, 0)",
                    token);
            return sql.update("DELETE FROM {schema}.outbox_claim WHERE destination = 0 AND relay = ?", token);
        });
    }

    @Override
    public synchronized void lost(String reason) {
        // After a failover, the position may never come.
        awaited = 0;
        rest(false);
        if (!alerted) {
            alerted = true;
            alert(
                    Kind.STREAM_LOST,
                    "the relay polls the outbox, and nothing is lost; it can't read the log: " + reason);
        }
    }

    @Override
    public synchronized void restored(String message) {
        if (alerted) {
            alerted = false;
            alert(Kind.STREAM_RESTORED, message);
        }
    }

    private void update() {
        poll.rest(mayRest && seen >= awaited);
    }

    private void alert(Kind kind, String message) {
        events.emit(new Event.Alert(events.name(), events.now(), kind, message));
    }
}
