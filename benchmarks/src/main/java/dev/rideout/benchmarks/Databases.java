package dev.rideout.benchmarks;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import javax.sql.DataSource;

/** The servers that the driver is measured on. They sync their commits, as a production server does. */
enum Databases {
    POSTGRESQL("PostgreSQL"),
    MARIADB("MariaDB");

    private static final String CONNECTIONS = "400";

    private final String label;

    Databases(String label) {
        this.label = label;
    }

    Running launch() {
        return new Running(
                switch (this) {
                    case POSTGRESQL ->
                        PostgresServer.launch(Map.of(
                                "fsync", "on",
                                "shared_buffers", "256MB",
                                "max_wal_size", "4GB",
                                "max_connections", CONNECTIONS));
                    case MARIADB ->
                        MariaDbServer.launch(Map.of(
                                "innodb_flush_log_at_trx_commit", "1",
                                "innodb_flush_method", "fsync",
                                "debug_no_sync", "0",
                                "innodb_buffer_pool_size", "256M",
                                "innodb_log_file_size", "256M",
                                "max_connections", CONNECTIONS));
                });
    }

    @Override
    public String toString() {
        return label;
    }

    /** What is done on one connection. */
    interface Work {
        void on(Connection connection) throws SQLException;

        default void through(DataSource pool) throws SQLException {
            try (Connection connection = pool.getConnection()) {
                on(connection);
            }
        }
    }

    record Running(DatabaseServer server) implements AutoCloseable {
        /** Two pools that differ only in their URL's prefix. */
        Pools pools(int size) throws SQLException {
            return pools(size, "");
        }

        /** @param parameters the vendor's, for both pools, as in {@code a=1&b=2} */
        Pools pools(int size, String parameters) throws SQLException {
            return pools(size, parameters, true);
        }

        Pools pools(int size, String parameters, boolean autoCommit) throws SQLException {
            String url = server.url();
            if (!parameters.isEmpty()) {
                url += (url.contains("?") ? "&" : "?") + parameters;
            }
            return new Pools(
                    pool(url.replaceFirst("jdbc:", "jdbc:rideout:"), size, autoCommit), pool(url, size, autoCommit));
        }

        /** Full from the start, so that no measurement pays for connecting. */
        private HikariDataSource pool(String url, int size, boolean autoCommit) throws SQLException {
            HikariConfig config = new HikariConfig();
            config.setJdbcUrl(url);
            config.setUsername(server.user().name());
            config.setPassword(server.user().password());
            config.setMaximumPoolSize(size);
            config.setAutoCommit(autoCommit);
            HikariDataSource pool = new HikariDataSource(config);
            Connection[] all = new Connection[size];
            for (int i = 0; i < size; i++) {
                all[i] = pool.getConnection();
            }
            for (Connection connection : all) {
                connection.close();
            }
            return pool;
        }

        /** Runs statements with the plain driver. */
        void execute(String... statements) throws SQLException {
            try (Connection connection = server.connect();
                    Statement statement = connection.createStatement()) {
                for (String sql : statements) {
                    statement.execute(sql);
                }
            }
        }

        /** The one number that a query gives. */
        long number(String query) throws SQLException {
            try (Connection connection = server.connect();
                    Statement statement = connection.createStatement();
                    ResultSet rows = statement.executeQuery(query)) {
                rows.next();
                return rows.getLong(1);
            }
        }

        @Override
        public void close() {
            server.close();
        }
    }

    record Pools(HikariDataSource rideout, HikariDataSource plain) implements AutoCloseable {
        @Override
        public void close() {
            rideout.close();
            plain.close();
        }
    }
}
