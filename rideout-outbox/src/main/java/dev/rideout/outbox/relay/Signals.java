package dev.rideout.outbox.relay;

import dev.rideout.jdbc.RideoutConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;

/** Tells this process's relays of what it adds. NOTIFY would reach further, but it makes producers commit in turn. */
public final class Signals {
    private final Set<Poll> polls = new CopyOnWriteArraySet<>();
    // One object, so that a transaction with many adds signals once.
    @SuppressWarnings("UnnecessaryLambda")
    private final Runnable committed = () -> polls.forEach(Poll::now);

    public void added(Connection connection) throws SQLException {
        if (polls.isEmpty()) {
            return;
        }
        if (connection.isWrapperFor(RideoutConnection.class)) {
            connection.unwrap(RideoutConnection.class).afterCommit(committed);
        } else {
            polls.forEach(Poll::soon);
        }
    }

    public void subscribe(Poll poll) {
        polls.add(poll);
    }

    public void unsubscribe(Poll poll) {
        polls.remove(poll);
    }
}
