package dev.rideout.jdbc.endpoint;

import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Ticket;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Wrapper;
import java.time.Duration;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** One physical connection: the vendor's own, with what the handshake learned about its other end. */
public final class Link implements AutoCloseable {
    private final Connection connection;
    private final Dialect dialect;
    private final Backend backend;
    private final @Nullable Guard guard;
    private final String installation;
    private final long handshakeNanos;
    private @Nullable PreparedStatement commit;
    private volatile boolean discarded;
    private int era;
    private boolean drewKey;
    private boolean unwrapped;

    /** The time is from before the handshake, so that the server's clock is never underestimated. */
    Link(
            Connection connection,
            Dialect dialect,
            Backend backend,
            long handshakeNanos,
            @Nullable Guard guard,
            String installation) {
        this.handshakeNanos = handshakeNanos;
        this.connection = connection;
        this.dialect = dialect;
        this.backend = backend;
        this.guard = guard;
        this.installation = installation;
    }

    public Connection connection() {
        return connection;
    }

    public Backend backend() {
        return backend;
    }

    /** The commit guard, or null where commits run without it. */
    public @Nullable Guard guard() {
        return guard;
    }

    public String installation() {
        return installation;
    }

    /** Which {@link History} of the database this connection sees. */
    public int era() {
        return era;
    }

    void era(int current) {
        era = current;
    }

    /** Whether the server's "last key drawn" for this connection has been set. */
    public boolean drewKey() {
        return drewKey;
    }

    public void noteKeyDrawn() {
        drewKey = true;
    }

    /** Whether the application holds one of the vendor's objects, through which it can work unseen. */
    public boolean unwrapped() {
        return unwrapped;
    }

    public void noteUnwrapped() {
        unwrapped = true;
    }

    public long serverMillis() {
        return backend.clockMillis() + 1 + (System.nanoTime() - handshakeNanos) / 1_000_000;
    }

    public Ticket ticket(UUID connectionId, long sequence) {
        return new Ticket(installation, connectionId, sequence, serverMillis());
    }

    /** Commits with a marker. Warnings that the commit raises go to the vendor's connection or statement given. */
    public Guard.Receipt commit(Guard with, Ticket ticket, boolean wrote, Wrapper warned) throws SQLException {
        PreparedStatement prepared = commit;
        if (prepared == null) {
            prepared = connection.prepareStatement(with.commitSql());
            commit = prepared;
        }
        Guard.Receipt receipt = with.commit(prepared, ticket, wrote);
        dialect.passWarningsOn(prepared, warned);
        return receipt;
    }

    /** Settles a commit, waiting no longer than the limit. A query timeout won't do: it can turn a wait into success. */
    public Guard.Verdict fence(Ticket ticket, Duration limit) throws SQLException {
        if (guard == null || !installation.equals(ticket.installation())) {
            return Guard.Verdict.FORGOTTEN;
        }
        int usual = connection.getNetworkTimeout();
        connection.setNetworkTimeout(Runnable::run, (int) Math.min(Integer.MAX_VALUE, limit.toMillis()));
        try {
            return guard.fence(connection, ticket);
        } finally {
            if (!connection.isClosed()) {
                connection.setNetworkTimeout(Runnable::run, usual);
            }
        }
    }

    /** What a failure on this connection means. */
    public Fault fault(SQLException failure) {
        Fault fault = dialect.classify(failure);
        return fault.endsConnection() || !isGone() ? fault : Fault.LOST;
    }

    public boolean lostBy(SQLException failure) {
        return fault(failure).endsConnection();
    }

    public boolean isGone() {
        try {
            return discarded || connection.isClosed();
        } catch (SQLException e) {
            return true;
        }
    }

    /** Cuts the connection from any thread, without a word to the server. */
    public void abort() {
        discarded = true;
        quietly(() -> connection.abort(Runnable::run));
    }

    /** Gives up a connection that is broken, or in a state that nobody knows. */
    public void discard() {
        abort();
        close();
    }

    @Override
    public void close() {
        discarded = true;
        quietly(connection::close);
    }

    /** A step whose failure changes nothing, because what it would release is gone already. */
    public interface Cleanup {
        void run() throws SQLException;
    }

    public static void quietly(Cleanup cleanup) {
        try {
            cleanup.run();
        } catch (SQLException e) {
            // See Cleanup.
        }
    }
}
