package dev.rideout.outbox.store;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Takes the connections for Rideout's own work, which commits.
 *
 * <p>A data source may answer by the calling thread: with the connection of its open transaction, or with one to its
 * tenant's database. So a connection that could be either is given back untouched, and another is taken on a thread that
 * has no transaction and no tenant. That is also what a relay's threads get.
 */
public final class ConnectionSource {
    private static final String IN_TRANSACTION = "25001";

    private final DataSource dataSource;
    private final boolean followsTenant;
    private final Executor bareThreads = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, 500, TimeUnit.MILLISECONDS, new SynchronousQueue<>(), ConnectionSource::bareThread);
    /** Where a thread with no tenant was last led. */
    private volatile @Nullable String usualUrl;

    private ConnectionSource(DataSource dataSource, boolean followsTenant) {
        this.dataSource = dataSource;
        this.followsTenant = followsTenant;
    }

    /** For tables that a relay must find. */
    public static ConnectionSource toOneDatabase(DataSource dataSource) {
        return new ConnectionSource(dataSource, false);
    }

    /** For tables of which each tenant may have its own. */
    public static ConnectionSource toCallersDatabase(DataSource dataSource) {
        return new ConnectionSource(dataSource, true);
    }

    DataSource dataSource() {
        return dataSource;
    }

    /** Drivers know it without asking the server. */
    static String url(Connection connection) throws SQLException {
        return String.valueOf(connection.getMetaData().getURL());
    }

    Connection take() throws SQLException {
        Connection offered = dataSource.getConnection();
        boolean usable = false;
        try {
            usable = offered.getAutoCommit() && (followsTenant || url(offered).equals(usualUrl));
        } finally {
            if (!usable) {
                offered.close();
            }
        }
        return usable ? offered : takeOnBareThread(offered);
    }

    private Connection takeOnBareThread(Connection declined) throws SQLException {
        CompletableFuture<Connection> taken = new CompletableFuture<>();
        bareThreads.execute(() -> handOver(declined, taken));
        try {
            return taken.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            if (!taken.cancel(false) && !taken.isCompletedExceptionally()) {
                taken.join().close();
            }
            throw new SQLException("Interrupted while waiting for a connection.", e);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof SQLException failure) {
                throw failure;
            }
            throw new SQLNonTransientException(
                    "The data source gives no connection to a thread that has no transaction and no tenant, as a relay's"
                            + " threads have none. Use the data source of one database. It failed with: "
                            + e.getCause(),
                    "55000",
                    e.getCause());
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void handOver(Connection declined, CompletableFuture<Connection> taken) {
        try {
            Connection connection = dataSource.getConnection();
            boolean handedOver = false;
            try {
                // This also makes a lazy proxy fetch its target, on this thread.
                usualUrl = url(connection);
                if (connection == declined && !connection.getAutoCommit()) {
                    refuseOpenWork(connection);
                }
                handedOver = taken.complete(connection);
            } finally {
                if (!handedOver) {
                    connection.close();
                }
            }
        } catch (SQLException | RuntimeException | Error e) {
            taken.completeExceptionally(e);
        }
    }

    /** A data source that gives every thread the same connection may have anybody's work on it. */
    private static void refuseOpenWork(Connection shared) throws SQLException {
        Sql sql = new Sql(shared, new Schema(Dialect.of(shared), Schema.DEFAULT));
        boolean open = switch (sql.dialect()) {
            case POSTGRESQL ->
                !sql.text("SELECT pg_catalog.txid_current_if_assigned()").isEmpty();
            case H2 -> !sql.text("SELECT TRANSACTION_ID()").isEmpty();
            case MYSQL -> isInMysqlTransaction(shared);
        };
        if (open) {
            throw new SQLNonTransientException(
                    "The data source has only one connection, with a transaction open that Rideout's own work would"
                            + " commit. Nothing was done. End the transaction first, or use a pool.",
                    IN_TRANSACTION);
        }
        shared.rollback();
    }

    /** MySQL has no variable that says so, but it refuses this statement there. */
    private static boolean isInMysqlTransaction(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute("SET TRANSACTION READ WRITE");
            return false;
        } catch (SQLException e) {
            if (IN_TRANSACTION.equals(e.getSQLState())) {
                return true;
            }
            throw e;
        }
    }

    /** It inherits no thread's locals, and soon ends without work, so there is nothing to close. */
    private static Thread bareThread(Runnable work) {
        Thread thread = new Thread(null, work, "rideout-outbox-connect", 0, false);
        thread.setDaemon(true);
        return thread;
    }
}
