package dev.rideout.spring.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;

/**
 * Puts off a borrow until the first statement. Spring publishes a transaction's timeout only once the transaction has its
 * connection, so a wait before that couldn't be held to it.
 */
final class DeferredConnections extends AbstractDataSource {
    private final PoolMeters.Borrowing borrowing;

    /** What a connection is like as it comes from the pool. */
    record Defaults(boolean autoCommit, int isolation) {
        static Defaults of(Connection lent) throws SQLException {
            return new Defaults(lent.getAutoCommit(), lent.getTransactionIsolation());
        }
    }

    private DeferredConnections(PoolMeters.Borrowing borrowing) {
        this.borrowing = borrowing;
    }

    static Connection open(Defaults defaults, PoolMeters.Borrowing borrowing) throws SQLException {
        LazyConnectionDataSourceProxy lazy = new LazyConnectionDataSourceProxy();
        lazy.setTargetDataSource(new DeferredConnections(borrowing));
        lazy.setDefaultAutoCommit(defaults.autoCommit());
        lazy.setDefaultTransactionIsolation(defaults.isolation());
        return lazy.getConnection();
    }

    @Override
    public Connection getConnection() throws SQLException {
        return borrowing.get();
    }

    @Override
    public Connection getConnection(String user, String password) throws SQLException {
        throw new SQLFeatureNotSupportedException("A pool has one user.", "0A000");
    }
}
