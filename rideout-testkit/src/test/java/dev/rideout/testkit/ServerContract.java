package dev.rideout.testkit;

import static dev.rideout.testkit.RequestMatcher.commit;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What every private server does, alone and behind the proxy, with the vendor's own driver. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ServerContract {
    /** More than pgjdbc's threshold for preparing on the server, and than the commands that H2's server caches. */
    private static final int WARM_UP = 100;

    DatabaseServer server;
    FaultProxy proxy;

    abstract DatabaseServer launch();

    abstract String wrongPasswordState();

    abstract String unknownDatabaseState();

    String longText() {
        return "VARCHAR(3000000)";
    }

    String createUser() {
        return "CREATE USER other PASSWORD 'x'";
    }

    /** Something that only the owner of a database may do in it. */
    String ownersStatement() {
        return "CREATE SCHEMA mine";
    }

    String together(String statements) {
        return statements;
    }

    @BeforeAll
    void launchServer() throws SQLException {
        server = launch();
        try (Connection connection = server.connect()) {
            execute(connection, "CREATE TABLE note (id INT, body " + longText() + ")");
        }
    }

    @AfterAll
    void closeServer() {
        server.close();
    }

    @BeforeEach
    void startProxy() throws SQLException {
        proxy = FaultProxy.before(server);
        try (Connection connection = server.connect()) {
            execute(connection, "DELETE FROM note");
        }
    }

    @AfterEach
    void closeProxy() {
        proxy.close();
    }

    @Test
    void aKillKeepsEveryAcknowledgedCommitAndNothingElse() throws SQLException {
        for (int round = 1; round <= 2; round++) {
            Connection connection = server.connect();
            for (int i = 0; i < 300; i++) {
                insert(connection);
            }
            connection.setAutoCommit(false);
            insert(connection);
            server.kill();

            assertThat(server.isRunning()).isFalse();
            assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
            server.start();
            assertThat(notes()).isEqualTo(300 * round);
        }
    }

    @Test
    void aStopEndsOpenConnectionsAndKeepsTheData() throws SQLException {
        Connection connection = server.connect();
        insert(connection);
        server.stop();

        assertThatThrownBy(() -> insert(connection)).isInstanceOf(SQLException.class);
        assertThatThrownBy(server::stop).hasMessageContaining("is not running");
        server.start();
        assertThatThrownBy(server::start).hasMessageContaining("already running");
        assertThat(notes()).isEqualTo(1);
    }

    @Test
    void aWrongPasswordAndAnUnknownDatabaseAreRefused() {
        assertThatThrownBy(() -> server.connect(DatabaseServer.DATABASE, new Account("app", "wrong")))
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo(wrongPasswordState()));
        assertThatThrownBy(() -> server.connect("absent", server.user()))
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo(unknownDatabaseState()));
    }

    @Test
    void theUserOwnsFurtherDatabasesButIsNoAdministrator() throws SQLException {
        server.createDatabase("second");
        try (Connection user = server.connect("second", server.user());
                Connection admin = server.connect("second", server.admin())) {
            execute(user, ownersStatement());
            execute(user, "CREATE TABLE note (id INT)");
            assertThatThrownBy(() -> execute(user, createUser())).isInstanceOf(SQLException.class);
            execute(admin, createUser());
        }
        assertThatThrownBy(() -> server.createDatabase("second"))
                .hasMessageMatching("(?s).*(already|database) exists.*");
        assertThatThrownBy(() -> server.createDatabase("Two words")).isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void aCommitIsRecognisedWhenItsTextNoLongerTravels() throws SQLException {
        Connection connection = throughProxy();
        connection.setAutoCommit(false);
        Fault fault = proxy.dropReply(commit().every(WARM_UP), 1);
        for (int i = 1; i < WARM_UP; i++) {
            insert(connection);
            connection.commit();
        }
        insert(connection);

        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(notes()).isEqualTo(WARM_UP);
    }

    @Test
    void aCommitBehindAnotherStatementIsRecognised() throws SQLException {
        Connection connection = throughProxy();
        connection.setAutoCommit(false);
        PreparedStatement guarded = connection.prepareStatement(together("INSERT INTO note (id) VALUES (?); COMMIT"));
        guarded.setInt(1, 1);
        Fault fault = proxy.dropReply(commit().every(WARM_UP), 1);
        for (int i = 1; i < WARM_UP; i++) {
            guarded.execute();
        }

        assertThatThrownBy(guarded::execute).isInstanceOf(SQLException.class);
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(notes()).isEqualTo(WARM_UP);
    }

    @Test
    void aCommitCanBePickedByWhatItsTransactionRan() throws SQLException {
        Connection connection = throughProxy();
        connection.setAutoCommit(false);
        Fault fault = proxy.dropRequest(commitOf("insert into NOTE"), 1);
        insert(connection);
        connection.rollback();
        execute(connection, "DELETE FROM note");
        connection.commit();
        insert(connection);

        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(notes()).isZero();
    }

    @Test
    void theReplyToALongAutocommitWriteIsDroppedAfterItRan() throws SQLException {
        PreparedStatement insert = throughProxy().prepareStatement("INSERT INTO note VALUES (1, ?)");
        insert.setString(1, "x".repeat(2_000_000));
        Fault fault = proxy.dropReply(running("INSERT INTO note").every(3), 1);
        insert.executeUpdate();
        insert.executeUpdate();

        assertThatThrownBy(insert::executeUpdate).isInstanceOf(SQLException.class);
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(notes()).isEqualTo(3);
    }

    @Test
    void aBatchIsRecognisedAfterALongResultWasRead() throws SQLException {
        Connection connection = throughProxy();
        PreparedStatement insert = connection.prepareStatement("INSERT INTO note VALUES (1, REPEAT('x', 5000))");
        for (int i = 0; i < 200; i++) {
            insert.addBatch();
        }
        insert.executeBatch();
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("SELECT body FROM note")) {
            for (int i = 0; i < 150; i++) {
                assertThat(rows.next()).isTrue();
                assertThat(rows.getString(1)).hasSize(5000);
            }
        }
        Fault fault = proxy.dropReply(running("INSERT INTO note"), 1);
        insert.addBatch();

        assertThatThrownBy(insert::executeBatch).isInstanceOf(SQLException.class);
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(notes()).isEqualTo(201);
    }

    @Test
    void aLateCommitLandsAfterItsClientWasReset() throws SQLException {
        Connection connection = throughProxy();
        connection.setAutoCommit(false);
        insert(connection);
        Duration delay = Duration.ofMillis(500);
        Fault fault = proxy.deliverLate(commit(), delay, 1);
        long start = System.nanoTime();

        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
        proxy.resetAll();
        await().until(() -> fault.fired() == 1);
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(delay);
        assertThat(notes()).isEqualTo(1);
    }

    @Test
    void onlyACutAtTheLastBoundaryLeavesATransactionCommitted() throws SQLException {
        List<Integer> notesAfterCut = new ArrayList<>();
        for (int boundary = 1; boundary < 100; boundary++) {
            Connection connection = throughProxy();
            connection.setAutoCommit(false);
            Fault cut = proxy.cutAt(boundary);
            try {
                insert(connection);
                connection.commit();
                assertThat(cut.fired()).isZero();
                break;
            } catch (SQLException e) {
                assertThat(cut.fired()).isEqualTo(1);
                notesAfterCut.add(notes());
            }
        }
        assertThat(notesAfterCut).hasSizeGreaterThanOrEqualTo(4).endsWith(0, 1).containsOnlyOnce(1);
    }

    @Test
    void everyStepOfALoginCanBeCut() throws SQLException {
        int boundary = 1;
        for (; boundary < 100; boundary++) {
            Fault cut = proxy.cutAt(boundary);
            try (Connection connection = throughProxy()) {
                cut.cancel();
                if (cut.fired() == 0) {
                    assertThat(connection.isValid(10)).isTrue();
                    break;
                }
            } catch (SQLException e) {
                assertThat(cut.fired()).isEqualTo(1);
            }
        }
        assertThat(boundary).isBetween(5, 99);
    }

    Connection throughProxy() throws SQLException {
        return DriverManager.getConnection(
                server.url(proxy), server.user().name(), server.user().password());
    }

    private static void insert(Connection connection) throws SQLException {
        execute(connection, "INSERT INTO note (id) VALUES (1)");
    }

    static void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private int notes() throws SQLException {
        return Integer.parseInt(query("SELECT count(*) FROM note"));
    }

    String query(String sql) throws SQLException {
        try (Connection connection = server.connect();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            assertThat(rows.next()).isTrue();
            return rows.getString(1);
        }
    }
}
