package dev.rideout.jdbc.endpoint;

import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Marker;
import dev.rideout.jdbc.dialect.Ticket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Wrapper;
import java.time.Duration;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The commit guard as one physical connection uses it. */
public final class LinkGuard {
    private final Dialed dialed;
    private final Connection connection;
    private @Nullable Found found;
    private boolean awaited;
    private @Nullable Marker marker;
    private boolean markerNeedsWritable;

    /** @param counterEpoch stays the same for as long as the server's sequences can't have gone back; empty if unknown */
    record Found(Guard guard, String installation, String counterEpoch) {}

    LinkGuard(Dialed dialed, @Nullable Found found, boolean awaited) {
        this.dialed = dialed;
        this.connection = dialed.connection();
        this.found = found;
        this.awaited = awaited;
    }

    /** Null where commits run without it. */
    public @Nullable Guard tables() {
        return found == null ? null : found.guard();
    }

    /** Whether it is missing only because the database had no tables yet. */
    public boolean isAwaited() {
        return awaited;
    }

    void learn(LinkGuard newer) {
        found = newer.found;
        marker = null;
        awaited = newer.awaited;
    }

    String installation() {
        return found == null ? "" : found.installation();
    }

    public String counterEpoch() {
        return found == null ? "" : found.counterEpoch();
    }

    /** Asks again where a pooler may have kept the connection open through a crash of its server. */
    public String counterEpochNow() throws SQLException {
        return found != null && dialed.backend().pooled()
                ? found.guard().counterEpoch(connection, dialed.backend())
                : counterEpoch();
    }

    public Ticket ticket(UUID connectionId, long sequence) {
        return new Ticket(installation(), connectionId, sequence, dialed.serverMillis());
    }

    /** See {@link Marker#commit}. */
    public Guard.Receipt commit(Guard with, Ticket ticket, Marker.Work work, Wrapper committer, boolean mustBeWritable)
            throws SQLException {
        if (marker == null || markerNeedsWritable != mustBeWritable) {
            markerNeedsWritable = mustBeWritable;
            marker = with.marker(
                    connection, new Guard.Site(installation(), dialed.backend().pooled(), mustBeWritable));
        }
        return marker.commit(ticket, work, committer);
    }

    /** Settles a commit, waiting no longer than the limit. A query timeout won't do: it can turn a wait into success. */
    public Guard.Verdict fence(Ticket ticket, Duration limit) throws SQLException {
        if (found == null || !installation().equals(ticket.installation())) {
            return Guard.Verdict.FORGOTTEN;
        }
        int usual = connection.getNetworkTimeout();
        connection.setNetworkTimeout(Runnable::run, (int) Math.min(Integer.MAX_VALUE, limit.toMillis()));
        try {
            return found.guard().fence(connection, ticket);
        } finally {
            if (!connection.isClosed()) {
                connection.setNetworkTimeout(Runnable::run, usual);
            }
        }
    }
}
