package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.failure;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.Event;
import dev.rideout.spi.Causes;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Each error of Rideout's has the vendor's as its cause, and says no more and no less because of it. */
class CausesTest extends ConformanceTest {
    private static final String SHORT = "rideout.deadline=300ms";
    private static final String SECRET = "4111-1111";

    @Test
    void everyStateHasTheVendorsErrorAsItsCause() throws Exception {
        Connection stateful = connect(SHORT);
        listenTo(stateful);
        execute(stateful, vendor.createTemporaryTable());
        Connection diverging = begin(SHORT);
        balance(diverging, 0);
        Connection inDoubt = begin(SHORT);
        Connection waiting = connect(SHORT);
        loseConnections();
        directly("UPDATE account SET balance = 5 WHERE id = 0");

        assertCaused(failure(() -> note(stateful)), STATE_LOST);
        assertCaused(failure(() -> note(diverging)), RUN_AGAIN);
        assertCaused(failure(() -> note(diverging)), RUN_AGAIN);
        write(inDoubt, 1);
        proxy.dropReply(thenRefuse(commitOf(LEDGER_WRITE)), 1);
        assertCaused(failure(inDoubt::commit), UNKNOWN_OUTCOME);
        assertCaused(failure(() -> note(waiting)), UNAVAILABLE);

        awaitEvent(Event.CommitUnknown.class);
        assertThat(events.toString()).doesNotContain(SECRET);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aLostCommitThatWroteNothingLeavesNoDoubtAmongTheCauses() throws Exception {
        Connection connection = begin(SHORT);
        execute(connection, "SELECT id FROM account WHERE id = 0 FOR UPDATE SKIP LOCKED");
        loseConnections();

        assertCaused(failure(connection::commit), RUN_AGAIN);
    }

    @Test
    void aPoolKeepsAConnectionWhoseTransactionWasNotReplayed() throws Exception {
        HikariDataSource pool = closeLater(new HikariDataSource());
        pool.setJdbcUrl(url());
        pool.setUsername(account.name());
        pool.setPassword(account.password());
        pool.setMaximumPoolSize(1);
        try (Connection connection = pool.getConnection()) {
            connection.setAutoCommit(false);
            balance(connection, 0);
            loseConnections();
            directly("UPDATE account SET balance = 5 WHERE id = 0");

            assertCaused(failure(() -> note(connection)), RUN_AGAIN);

            assertThat(connection.isClosed()).isFalse();
        }
    }

    private static void note(Connection connection) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger (op, note) VALUES (9, ?)")) {
            insert.setString(1, SECRET);
            insert.addBatch();
            insert.executeBatch();
        }
    }

    private static void assertCaused(SQLException failure, String state) {
        assertThat(failure.getSQLState()).isEqualTo(state);
        assertThat(failure.getMessage()).doesNotContain(SECRET);
        assertThat((Throwable) failure.getNextException()).isNull();
        assertThat(failure.getCause()).isNotNull();
        assertThat(failure.getCause().getStackTrace()[0].getClassName()).doesNotStartWith("dev.rideout");
        List<String> untrue =
                state.equals(UNKNOWN_OUTCOME) ? List.of(UNAVAILABLE, RUN_AGAIN) : List.of(UNKNOWN_OUTCOME);
        assertThat(Causes.chain(failure).stream().flatMap(cause -> Causes.sqlState(cause).stream()))
                .doesNotContainAnyElementsOf(untrue);
    }
}
