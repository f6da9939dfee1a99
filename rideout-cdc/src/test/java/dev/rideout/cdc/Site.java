package dev.rideout.cdc;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** A database with room for an outbox in the schema {@code rideout}, on a server that is set up for CDC. */
record Site(DatabaseServer server, String database) {
    /** Tells a hang from a busy machine. */
    static final Duration PATIENCE = Duration.ofSeconds(90);

    static final Duration BEAT = Duration.ofMillis(100);

    /** The test JVM's servers, which end with it. */
    private static final class Postgres {
        static final PostgresServer SERVER = launchPostgres();
    }

    private static final class MariaDb {
        static final MariaDbServer SERVER = launchMariaDb();
    }

    static PostgresServer launchPostgres() {
        // A session that asks for a synchronous commit waits for a standby that never comes.
        PostgresServer server = PostgresServer.launch(Map.of(
                "wal_level", "logical",
                "wal_keep_size", "0",
                // A slow close may find its proxy gone, and leave its slot.
                "max_replication_slots", "100",
                "synchronous_commit", "local",
                "synchronous_standby_names", "absent"));
        new Site(server, DatabaseServer.DATABASE).administer("ALTER ROLE app REPLICATION");
        return server;
    }

    static MariaDbServer launchMariaDb() {
        MariaDbServer server = MariaDbServer.launch(Map.of("log_bin", "binlog", "binlog_format", "ROW"));
        new Site(server, DatabaseServer.DATABASE)
                .administer("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO app");
        return server;
    }

    static Site postgres() {
        return on(Postgres.SERVER);
    }

    static Site mariaDb() {
        return on(MariaDb.SERVER);
    }

    static Site on(DatabaseServer server) {
        String name = "rideout";
        if (server instanceof PostgresServer) {
            name = "d" + UUID.randomUUID().toString().substring(0, 8);
        } else {
            new Site(server, DatabaseServer.DATABASE).administer("DROP DATABASE IF EXISTS rideout");
        }
        server.createDatabase(name);
        return new Site(server, name);
    }

    static ConditionFactory await() {
        return Awaitility.await()
                .atMost(PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .dontCatchUncaughtExceptions();
    }

    String url(int port) {
        return server.url(port, database);
    }

    String url() {
        return url(server.port());
    }

    Cdc cdc(String url) {
        return Cdc.of(url, server.user().name(), server.user().password()).heartbeat(BEAT, PATIENCE);
    }

    HikariDataSource pool(String url) {
        return pool(url, server.user().password());
    }

    static HikariDataSource pool(String url, String password) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setUsername("app");
        pool.setPassword(password);
        pool.setMinimumIdle(0);
        return pool;
    }

    /** Returns the first value of the last answer, or the empty text. */
    String administer(String... statements) {
        try (Connection connection = server.connect(database, server.admin());
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
            ResultSet answer = statement.getResultSet();
            return answer != null && answer.next() ? answer.getString(1) : "";
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
