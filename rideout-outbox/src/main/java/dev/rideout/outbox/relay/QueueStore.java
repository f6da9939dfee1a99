package dev.rideout.outbox.relay;

import dev.rideout.outbox.store.Claim;
import dev.rideout.outbox.store.Queue;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** One relay's access to one destination's stored messages, and to its claim on them. Each call is one transaction. */
interface QueueStore {
    /** Whether anything is queued, on any lane. */
    boolean hasRows(long upTo) throws SQLException;

    /** See {@link Claim#renew}. */
    Optional<Claim.Renewal> renew(int lanesInUse) throws SQLException;

    /**
     * Deletes what was delivered, which is a fact whoever holds the claim. It stores the failures only if the claim is unbroken.
     *
     * @return the messages that are dead letters now; empty if the claim was broken
     */
    Optional<List<Queue.Park>> record(Window.Results results) throws SQLException;

    /** See {@link Queue#scan}. Empty if the epoch has moved: the page may then hold messages ahead of their turn. */
    Optional<Queue.Page> scan(int lanes, long after, long upTo, Queue.Room room, long epoch) throws SQLException;

    /** See {@link Queue#follow}. Empty if the epoch has moved. */
    Optional<Queue.Page> follow(String key, long after, long upTo, Queue.Room room, long epoch) throws SQLException;

    /** Gives the claim up. */
    void release() throws SQLException;
}
