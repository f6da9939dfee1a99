package dev.rideout.jdbc.outage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.Callable;

/** One-line JDBC for tests. */
final class Sql {
    interface Call {
        void run() throws Exception;
    }

    private Sql() {}

    static void execute(Connection connection, String... statements) throws SQLException {
        for (String sql : statements) {
            try (Statement statement = connection.createStatement()) {
                statement.execute(sql);
            }
        }
    }

    static int update(Connection connection, String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = prepare(connection, sql, parameters)) {
            return statement.executeUpdate();
        }
    }

    static String text(Connection connection, String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = prepare(connection, sql, parameters);
                ResultSet rows = statement.executeQuery()) {
            assertThat(rows.next()).as("a row from %s", sql).isTrue();
            return rows.getString(1);
        }
    }

    static long number(Connection connection, String sql, Object... parameters) throws SQLException {
        return Long.parseLong(text(connection, sql, parameters));
    }

    private static PreparedStatement prepare(Connection connection, String sql, Object... parameters)
            throws SQLException {
        PreparedStatement statement = connection.prepareStatement(sql);
        for (int i = 0; i < parameters.length; i++) {
            statement.setObject(i + 1, parameters[i]);
        }
        return statement;
    }

    /** The ledger has no unique key, so a write that is applied twice shows as two rows. */
    static void write(Connection connection, long op) throws SQLException {
        assertThat(update(connection, "INSERT INTO ledger (op) VALUES (?)", op)).isEqualTo(1);
    }

    static String insertSql(long op) {
        return "INSERT INTO ledger (op) VALUES (" + op + ")";
    }

    static long balance(Connection connection, int account) throws SQLException {
        return number(connection, "SELECT balance FROM account WHERE id = ?", account);
    }

    /** Inserts a parent row, and returns its generated key. */
    static long insertParent(Connection connection, long op) throws SQLException {
        try (PreparedStatement insert =
                connection.prepareStatement("INSERT INTO parent (op) VALUES (?)", Statement.RETURN_GENERATED_KEYS)) {
            insert.setLong(1, op);
            assertThat(insert.executeUpdate()).isEqualTo(1);
            try (ResultSet keys = insert.getGeneratedKeys()) {
                assertThat(keys.next()).isTrue();
                return keys.getLong(1);
            }
        }
    }

    static SQLException failure(Call call) {
        SQLException failure = catchThrowableOfType(SQLException.class, call::run);
        assertThat((Throwable) failure).as("the call's failure").isNotNull();
        return failure;
    }

    /** The SQLState of the call's failure, or {@link OutageTest#NO_ERROR}. */
    static String stateOf(Call call) throws Exception {
        try {
            call.run();
            return OutageTest.NO_ERROR;
        } catch (SQLException e) {
            // Goes to the test's report, where it explains an unexpected state.
            System.out.println(e.getSQLState() + ": " + e.getMessage());
            return String.valueOf(e.getSQLState());
        }
    }

    static void eventually(Callable<Boolean> condition) {
        await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofSeconds(60))
                .until(condition);
    }
}
