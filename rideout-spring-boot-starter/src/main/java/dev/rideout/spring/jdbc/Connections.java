package dev.rideout.spring.jdbc;

import dev.rideout.jdbc.UnpooledDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.AbstractDriverBasedDataSource;

/** Rideout's connections, as a data source to fill a pool from or to stand in for one without a pool. */
final class Connections extends AbstractDataSource {
    private final UnpooledDatabase database;
    private final @Nullable AbstractDriverBasedDataSource replaced;

    Connections(UnpooledDatabase database, @Nullable AbstractDriverBasedDataSource replaced) {
        this.database = database;
        this.replaced = replaced;
    }

    @Override
    public Connection getConnection() throws SQLException {
        return replaced == null
                ? database.connectForPool(null, null)
                : placed(database.connectForPool(replaced.getUsername(), replaced.getPassword()));
    }

    /** A pool calls this with its own credentials. Without a pool, it is a caller who asks to be another user. */
    @Override
    public Connection getConnection(@Nullable String user, @Nullable String password) throws SQLException {
        return replaced == null ? database.connectForPool(user, password) : placed(database.connect(user, password));
    }

    private Connection placed(Connection connection) throws SQLException {
        try {
            if (replaced != null && replaced.getCatalog() != null) {
                connection.setCatalog(replaced.getCatalog());
            }
            if (replaced != null && replaced.getSchema() != null) {
                connection.setSchema(replaced.getSchema());
            }
            return connection;
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }

    /** Rideout limits its own attempts to connect. */
    @Override
    public void setLoginTimeout(int seconds) {}

    /** As it closes, HikariCP waits this long for a connection that it is opening. With 0 it would leave that open. */
    @Override
    public int getLoginTimeout() {
        return 1;
    }
}
