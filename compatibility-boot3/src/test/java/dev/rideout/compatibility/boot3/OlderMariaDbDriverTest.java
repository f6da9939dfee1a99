package dev.rideout.compatibility.boot3;

import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.MariaDbServer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Every current Boot brings Connector/J 3.5, and the driver's own tests run on 4. */
class OlderMariaDbDriverTest {
    private static final MariaDbServer SERVER = MariaDbServer.launch();
    private static final String INSERT = "INSERT INTO ledger VALUES";

    private final FaultProxy proxy = FaultProxy.before(SERVER);
    private Connection connection;

    @BeforeEach
    void connect() throws SQLException {
        try (Connection direct = SERVER.connect();
                Statement statement = direct.createStatement()) {
            // No key, so that a doubled write shows.
            statement.execute("CREATE OR REPLACE TABLE ledger (op INT)");
        }
        connection = DriverManager.getConnection(
                SERVER.url(proxy).replace("jdbc:", "jdbc:rideout:"),
                SERVER.user().name(),
                SERVER.user().password());
    }

    @AfterEach
    void disconnect() throws SQLException {
        try (proxy) {
            connection.close();
        }
    }

    @AfterAll
    static void stop() {
        SERVER.close();
    }

    @Test
    void aCommitWhoseReplyIsLostIsAppliedOnce() throws SQLException {
        assertTransactionSurvives(proxy.dropReply(commitOf(INSERT), 1));
    }

    @Test
    void aCommitThatNeverArrivesIsReplayed() throws SQLException {
        assertTransactionSurvives(proxy.dropRequest(commitOf(INSERT), 1));
    }

    @Test
    void anAutocommitWriteWhoseReplyIsLostIsAppliedOnce() throws SQLException {
        Fault fault = proxy.dropReply(commitOf(INSERT), 1);
        write(1);
        assertThat(fault.fired()).isOne();
        assertThat(ledger()).containsExactly(1);
    }

    @Test
    void aTransactionInABlackHoleIsReplayed() throws SQLException {
        connection.setAutoCommit(false);
        write(1);
        assertThat(proxy.silenceExisting()).isPositive();
        write(2);
        connection.commit();
        assertThat(ledger()).containsExactly(1, 2);
    }

    private void assertTransactionSurvives(Fault fault) throws SQLException {
        connection.setAutoCommit(false);
        write(1);
        write(2);
        connection.commit();
        assertThat(fault.fired()).isOne();
        assertThat(ledger()).containsExactly(1, 2);
    }

    private void write(int op) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate(INSERT + " (" + op + ")");
        }
    }

    private static List<Integer> ledger() throws SQLException {
        List<Integer> ops = new ArrayList<>();
        try (Connection direct = SERVER.connect();
                Statement statement = direct.createStatement();
                ResultSet rows = statement.executeQuery("SELECT op FROM ledger ORDER BY op")) {
            while (rows.next()) {
                ops.add(rows.getInt(1));
            }
        }
        return ops;
    }
}
