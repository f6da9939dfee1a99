package dev.rideout.outbox.store;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * One relay's lease on some of a destination's lanes. Order doesn't rest on it: whoever sends a message has seen the
 * one before acknowledged. The lease keeps relays from sending the same messages.
 *
 * <p>Each write of the relay counts up the claim's beat. A beat that isn't the expected one means that the claim was
 * taken away, or that the database has lost commits. Either way, what the relay remembers of the queue is void.
 */
public final class Claim {
    /** {@code unbroken} if nothing has happened to the claim since this relay last wrote it. */
    public record Renewal(Lanes lanes, long epoch, boolean unbroken, boolean alone) {}

    private record Holder(String relay, int lanes, long beat, boolean expired) {}

    private final String relay = UUID.randomUUID().toString();
    private final long destination;
    private final Duration lease;
    private long beat;

    public Claim(long destination, Duration lease) {
        this.destination = destination;
        this.lease = lease;
    }

    /** Joins, or extends the lease, and takes or gives up lanes. Empty if the destination has been removed. */
    public Optional<Renewal> renew(Sql sql, int inUse) throws SQLException {
        Optional<Long> epoch = sql.number(
                "SELECT epoch FROM {schema}.outbox_destination WHERE destination = ? FOR UPDATE", destination);
        if (epoch.isEmpty()) {
            return Optional.empty();
        }
        List<Holder> holders = sql.list(
                "SELECT relay, lanes, beat, expires_ms - {now} FROM {schema}.outbox_claim WHERE destination = ?",
                row -> new Holder(row.getString(1), row.getInt(2), row.getLong(3), row.getLong(4) < 0),
                destination);
        Holder own = null;
        int others = 0;
        int relays = 1;
        for (Holder holder : holders) {
            if (holder.relay().equals(relay)) {
                own = holder;
            } else if (holder.expired()) {
                delete(sql, holder.relay());
            } else {
                others |= holder.lanes();
                relays++;
            }
        }
        boolean unbroken = own != null && own.beat() == beat;
        Lanes lanes = Lanes.share(own == null ? 0 : own.lanes() & inUse, others, relays);
        sql.update(
                own == null
                        ? "INSERT INTO {schema}.outbox_claim (lanes, beat, expires_ms, destination, relay)"
                                + " VALUES (?, ?, {now} + ?, ?, ?)"
                        : "UPDATE {schema}.outbox_claim SET lanes = ?, beat = ?, expires_ms = {now} + ?"
                                + " WHERE destination = ? AND relay = ?",
                lanes.claimed(),
                beat + 1,
                lease.toMillis(),
                destination,
                relay);
        return Optional.of(new Renewal(lanes, epoch.get(), unbroken, relays == 1));
    }

    /** Whether the claim is unbroken. If so, it can't be taken away before this transaction ends. */
    public boolean confirm(Sql sql) throws SQLException {
        return sql.update(
                        "UPDATE {schema}.outbox_claim SET beat = beat + 1 WHERE destination = ? AND relay = ? AND beat = ?",
                        destination,
                        relay,
                        beat)
                == 1;
    }

    /** To be called when a renewal, or a confirmation that returned true, has committed. */
    public void committed() {
        beat++;
    }

    public int release(Sql sql) throws SQLException {
        return delete(sql, relay);
    }

    private int delete(Sql sql, String holder) throws SQLException {
        return sql.update("DELETE FROM {schema}.outbox_claim WHERE destination = ? AND relay = ?", destination, holder);
    }
}
