package dev.rideout.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.RequestMatcher;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The code in the README and the JDBC pages, each run through a lost commit reply. */
class DocsTest {
    private static PostgresServer server;
    private FaultProxy proxy;
    private String host;
    private String user;
    private String password;

    @BeforeAll
    static void startServer() {
        server = PostgresServer.launch();
        server.createDatabase("shop");
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    @BeforeEach
    void createStock() throws SQLException {
        proxy = Fixtures.unusedProxy(server.port(), server.protocol());
        host = "127.0.0.1:" + proxy.port();
        user = server.user().name();
        password = server.user().password();
        try (Connection connection = server.connect("shop", server.user())) {
            Queries.execute(
                    connection, "DROP TABLE IF EXISTS stock; CREATE TABLE stock AS SELECT 7 AS item, 10 AS units");
        }
        proxy.dropReply(RequestMatcher.commitOf("UPDATE stock"), 1);
    }

    @AfterEach
    void oneUnitWasSoldThoughAReplyWasLost() throws SQLException {
        proxy.close();
        assertThat(proxy.fired()).isOne();
        try (Connection connection = server.connect("shop", server.user())) {
            assertThat(Queries.list(connection, "SELECT units FROM stock", row -> row.getInt(1)))
                    .containsExactly(9);
        }
    }

    private static int sell(Connection connection, int item) throws SQLException {
        try (PreparedStatement update =
                connection.prepareStatement("UPDATE stock SET units = units - 1 WHERE item = ?")) {
            update.setInt(1, item);
            return update.executeUpdate();
        }
    }

    @Test
    void changingTheUrlIsEnough() throws SQLException {
        // docs:begin url
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl("jdbc:rideout:postgresql://" + host + "/shop"); // was jdbc:postgresql://
        // docs:end
        pool.setUsername(user);
        pool.setPassword(password);
        try (pool;
                Connection connection = pool.getConnection()) {
            assertThat(sell(connection, 7)).isOne();
        }
    }

    @Test
    void aDatabaseRunsTransactions() throws SQLException {
        // docs:begin database
        try (Database db = Database.open("jdbc:postgresql://" + host + "/shop", user, password)) {
            db.transaction(connection -> sell(connection, 7));
        }
        // docs:end
    }

    @Test
    void aDatabaseTakesASupplierOfCredentials(@TempDir Path folder) throws Exception {
        Path tokenFile = Files.writeString(folder.resolve("token"), password);
        // docs:begin database-credentials
        Database db = Database.builder("jdbc:postgresql://" + host + "/shop")
                .credentials(() -> new Credentials(user, Files.readString(tokenFile)))
                .open();
        // docs:end
        try (db) {
            db.transaction(connection -> sell(connection, 7));
        }
    }

    @Test
    void aDatabaseTakesAPolicyAndListeners() throws SQLException {
        List<Event> events = new CopyOnWriteArrayList<>();
        // docs:begin database-builder
        Database db = Database.builder("jdbc:postgresql://" + host + "/shop")
                .user(user)
                .password(password)
                .poolSize(20)
                .policy(Policy.builder().deadline(Duration.ofSeconds(20)).build())
                .listener(events::add)
                .open();
        // docs:end
        try (db) {
            db.transaction(connection -> sell(connection, 7));
            await().until(() -> events.stream().anyMatch(Event.CommitSettled.class::isInstance));
        }
    }
}
