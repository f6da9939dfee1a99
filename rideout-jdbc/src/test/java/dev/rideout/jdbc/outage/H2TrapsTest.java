package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where H2 commits or writes though nobody asked it to, or says too little of itself. */
class H2TrapsTest extends OutageTest {
    @Override
    Vendor vendor() {
        return Vendors.H2;
    }

    @Test
    void settingTheIsolationCommitsSoWhatCameBeforeIsNotReplayed() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        assertThat(ledger()).containsExactly(1L);

        assertFirstWriteIsNotReplayed(connection);
    }

    @Test
    void settingTheIsolationIsAppliedOnceWhereverItIsCut() throws Exception {
        sweep(connection -> () -> connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE));
    }

    @Test
    void ddlCommitsAndIsAppliedOnceWhereverItIsCut() throws Exception {
        sweep(connection -> () -> execute(connection, "CREATE TABLE IF NOT EXISTS made (id INT)"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"CREATE TABLE IF NOT EXISTS made (id INT)", "CREATE TABLE account (id INT)"})
    void ddlCommitsEvenWhenItFailsSoWhatCameBeforeIsNotReplayed(String ddl) throws Exception {
        Connection connection = begin();
        write(connection, 1);
        stateOf(() -> execute(connection, ddl));
        assertThat(ledger()).containsExactly(1L);

        assertFirstWriteIsNotReplayed(connection);
    }

    private void assertFirstWriteIsNotReplayed(Connection connection) throws Exception {
        loseConnections();
        String state = stateOf(() -> {
            write(connection, 2);
            connection.commit();
        });

        // 40001 would invite the caller to repeat the first write.
        assertThat(state).isIn(NO_ERROR, UNKNOWN_OUTCOME);
        assertThat(ledger()).isEqualTo(state.equals(NO_ERROR) ? List.of(1L, 2L) : List.of(1L));
    }

    @Test
    void aReadOnlyConnectionCanWriteAndIsGuarded() throws Exception {
        Connection connection = begin();
        connection.setReadOnly(true);
        write(connection, 1);
        Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE), 1);

        connection.commit();

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aVariableThatWasComputedKeepsItsValueOrEndsTheConnection() throws Exception {
        Connection connection = connect();
        execute(connection, "SET @seen = (SELECT balance FROM account WHERE id = 0)");
        loseConnections();
        directly("UPDATE account SET balance = 5");

        assertThat(stateOf(() -> assertThat(number(connection, "SELECT @seen")).isZero()))
                .isIn(NO_ERROR, STATE_LOST);
    }

    @Test
    void anAdministratorsCommitsSurviveACrashWhateverTheWriteDelayWas() throws Exception {
        execute(admin(), "SET WRITE_DELAY 60000");
        account = server.admin();
        Connection connection = connect();
        for (int op = 1; op <= 20; op++) {
            write(connection, op);
        }

        server.kill();
        server.start();

        assertThat(ledger()).hasSize(20);
    }

    private void sweep(Function<Connection, Sql.Call> hiddenCommit) throws Exception {
        int boundary = 0;
        int cuts;
        do {
            directly("DELETE FROM ledger");
            Connection connection = begin();
            write(connection, 1);
            Fault cut = proxy.cutAt(++boundary);
            String state = stateOf(() -> {
                hiddenCommit.apply(connection).run();
                connection.commit();
            });
            cut.cancel();
            cuts = cut.fired();
            connection.close();
            assertTruthful(state);
        } while (cuts > 0);
        assertThat(boundary).isGreaterThan(4);
    }

    /** H2 doesn't say when it was started, so nothing but the markers shows that it is not the server it was. */
    @Test
    void newCommitsDoNotHideThatOlderOnesWereLost() throws Exception {
        useFreshDatabase();
        Connection connection = connect();
        write(connection, 1);
        connection.setAutoCommit(false);
        write(connection, 2);
        execute(admin(), "DELETE FROM ledger WHERE op = 1", "DELETE FROM rideout.commit_guard");
        for (int other = 0; other < 8; other++) {
            write(connect(), 3);
        }

        loseConnections();

        assertThat(stateOf(connection::commit)).isEqualTo(UNKNOWN_OUTCOME);
        assertThat(ledger()).containsOnly(3L);
    }
}
