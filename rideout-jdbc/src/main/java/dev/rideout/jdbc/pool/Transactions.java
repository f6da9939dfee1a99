package dev.rideout.jdbc.pool;

import dev.rideout.jdbc.TransactionBlock;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.session.Session;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Runs a block in a transaction, and again whenever that transaction provably didn't commit and may do better. */
public final class Transactions {
    private final Endpoint endpoint;

    /** Whether anything was committed within the block that this thread is running, if it is running one. */
    private static final ThreadLocal<AtomicBoolean> ENCLOSING = new ThreadLocal<>();

    public Transactions(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    public <T extends @Nullable Object> T run(
            SimpleDataSource.Source source, boolean readOnly, TransactionBlock<T> block) throws SQLException {
        AtomicBoolean outer = ENCLOSING.get();
        AtomicBoolean committed = new AtomicBoolean();
        ENCLOSING.set(committed);
        try {
            return repeat(readOnly ? () -> readOnly(source.get()) : source, block, committed);
        } finally {
            if (outer == null) {
                ENCLOSING.remove();
            } else {
                ENCLOSING.set(outer);
                outer.compareAndSet(false, committed.get());
            }
        }
    }

    private static Connection readOnly(Connection connection) throws SQLException {
        try {
            connection.setReadOnly(true);
            return connection;
        } catch (SQLException e) {
            Link.quietly(connection::close);
            throw e;
        }
    }

    private <T extends @Nullable Object> T repeat(
            SimpleDataSource.Source source, TransactionBlock<T> block, AtomicBoolean committed) throws SQLException {
        Reruns reruns = new Reruns(endpoint, endpoint.clock().nanoTime());
        while (true) {
            try {
                return once(source, block, committed);
            } catch (SQLException | RuntimeException e) {
                // What a block has committed, by DDL, by a commit of its own or in a nested block, it would do twice.
                if (committed.get() || !reruns.awaitNext(e)) {
                    throw e;
                }
            }
        }
    }

    private static <T extends @Nullable Object> T once(
            SimpleDataSource.Source source, TransactionBlock<T> block, AtomicBoolean committed) throws SQLException {
        Connection connection = source.get();
        Session session = Session.of(connection);
        long commits = session.commits();
        try {
            connection.setAutoCommit(false);
            T result = block.run(connection);
            session.refuseIfUndone();
            connection.commit();
            return result;
        } catch (SQLException | RuntimeException | Error e) {
            Link.quietly(connection::rollback);
            throw e;
        } finally {
            committed.compareAndSet(false, session.commits() != commits);
            // The outcome is decided, and no trouble in handing the connection back may hide it.
            Link.quietly(connection::close);
        }
    }
}
