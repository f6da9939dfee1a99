package dev.rideout.cdc;

import dev.rideout.outbox.Source;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/** Stands between a source and its relay, and lets a test see and hold back what passes. */
final class Spy implements Source, Source.Watcher {
    final AtomicInteger looks = new AtomicInteger();
    final AtomicInteger beatsBegun = new AtomicInteger();
    /** While a test holds it, no heartbeat is committed. */
    final ReentrantLock heart = new ReentrantLock(true);

    volatile boolean resting;
    /** The relay hears of no new row. */
    volatile boolean deaf;

    private final Source source;
    private volatile Watcher relay;

    Spy(Source source) {
        this.source = source;
    }

    void awaitRest() {
        Site.await().until(() -> resting);
    }

    void awaitBeats(int count) {
        int goal = beatsBegun.get() + count;
        Site.await().until(() -> beatsBegun.get() >= goal);
    }

    @Override
    public void check(String schema) throws SQLException {
        source.check(schema);
    }

    @Override
    public Feed start(String schema, Watcher watcher) {
        relay = watcher;
        return source.start(schema, this);
    }

    @Override
    public void look() {
        if (!deaf) {
            relay.look();
            looks.incrementAndGet();
        }
    }

    @Override
    public void rest(boolean mayRest) {
        if (!deaf) {
            relay.rest(mayRest);
            resting = mayRest;
        }
    }

    @Override
    public void routed(long position) {
        relay.routed(position);
    }

    @Override
    public void beat(String token) throws SQLException {
        heart.lock();
        try {
            beatsBegun.incrementAndGet();
            relay.beat(token);
        } finally {
            heart.unlock();
        }
    }

    @Override
    public void lost(String reason) {
        relay.lost(reason);
    }

    @Override
    public void restored(String message) {
        relay.restored(message);
    }
}
