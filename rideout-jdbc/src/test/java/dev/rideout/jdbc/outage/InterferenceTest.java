package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.insertSql;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.text;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.CircuitState;
import dev.rideout.jdbc.Database;
import dev.rideout.jdbc.RideoutConnection;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** An outage that meets something else: another thread, an open result, or a block within a block. */
class InterferenceTest extends ConformanceTest {
    @Test
    void theFirstCommitAfterTheGuardIsInstalledCanBeSettled() throws Exception {
        useFreshDatabase();
        proxy.dropRequest(commitOf(LEDGER_WRITE), 1);

        write(connect(), 1);

        assertThat(proxy.fired()).isOne();
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aCancelDoesNotBreakOffTheSettlingOfACommit() throws Exception {
        Connection connection = connect();
        RideoutConnection rideout = connection.unwrap(RideoutConnection.class);
        Statement statement = connection.createStatement();
        proxy.dropReply(thenRefuse(commitOf(LEDGER_WRITE)), 1);
        Future<Integer> count = inBackground(() -> statement.executeUpdate(insertSql(1)));
        eventually(() -> rideout.circuitState() == CircuitState.RECONNECTING);

        statement.cancel();
        proxy.heal();

        assertThat(count.get()).isOne();
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void anAbortedConnectionRollsBackAndCommitsNothing() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        execute(connection, "UPDATE account SET balance = 1 WHERE id = 1");

        connection.abort(Runnable::run);

        assertThat(stateOf(connection::commit)).isNotEqualTo(NO_ERROR);
        directly("UPDATE account SET balance = 2 WHERE id = 1");
        assertThat(ledger()).isEmpty();
    }

    @Test
    void aRowInsertedThroughAResultSetIsNotInsertedTwice() throws Exception {
        ResultSet rows = connect()
                .createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE)
                .executeQuery("SELECT id, op FROM parent");
        rows.moveToInsertRow();
        rows.updateLong(2, 5);
        proxy.dropReply(running("INSERT"), 1);

        assertThat(stateOf(rows::insertRow)).isEqualTo(UNKNOWN_OUTCOME);
        assertThat(Sql.number(direct(), "SELECT count(*) FROM parent")).isOne();
    }

    @Test
    void aLoopOverAQueryNeverMeetsTheRowsThatItWrote() throws Exception {
        directly("INSERT INTO ledger (op) VALUES (1), (2), (3), (4)");
        Connection connection = connect();
        ResultSet rows = connection.createStatement().executeQuery("SELECT op FROM ledger ORDER BY op");
        List<Long> seen = new ArrayList<>();

        while (rows.next()) {
            seen.add(rows.getLong(1));
            if (seen.size() == 3) {
                loseConnections();
            }
            write(connection, 100 + seen.size());
        }

        assertThat(seen).containsExactly(1L, 2L, 3L, 4L);
        assertThat(ledger()).hasSize(8);
    }

    @Test
    void aBlockIsNotRunAgainOnceABlockWithinItHasCommitted() throws Exception {
        Database db = closeLater(Database.open(url(), account.name(), account.password()));

        String state = stateOf(() -> db.transaction(outer -> {
            db.transaction(inner -> Sql.update(inner, insertSql(1)));
            text(outer, "SELECT 1");
            throw new SQLException("a conflict", RUN_AGAIN);
        }));

        assertThat(state).isEqualTo(RUN_AGAIN);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aBlockIsNotRunAgainOnceItHasWrittenOnAnotherConnection() throws Exception {
        Database db = closeLater(Database.open(url(), account.name(), account.password()));
        Connection other = connect();

        String state = stateOf(() -> db.transaction(connection -> {
            write(other, 1);
            text(connection, "SELECT 1");
            throw new SQLException("a conflict", RUN_AGAIN);
        }));

        assertThat(state).isEqualTo(RUN_AGAIN);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void norOnceItHasWrittenThroughAResultSetOnAnother() throws Exception {
        Database db = closeLater(Database.open(url(), account.name(), account.password()));
        ResultSet row = connect()
                .createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE)
                .executeQuery("SELECT id, balance FROM account WHERE id = 0");
        row.next();
        AtomicInteger runs = new AtomicInteger();

        String state = stateOf(() -> db.transaction(connection -> {
            row.updateLong(2, runs.incrementAndGet());
            row.updateRow();
            text(connection, "SELECT 1");
            if (runs.get() == 1) {
                throw new SQLException("a conflict", RUN_AGAIN);
            }
            return null;
        }));

        assertThat(state).isEqualTo(RUN_AGAIN);
        assertThat(text(direct(), "SELECT balance FROM account WHERE id = 0")).isEqualTo("1");
    }
}
