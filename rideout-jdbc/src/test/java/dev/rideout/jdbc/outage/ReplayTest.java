package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.insertSql;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.Fault;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A transaction carries on over a new connection only if it sees there what the application saw. */
class ReplayTest extends ConformanceTest {
    private static final String ALL_ACCOUNTS = "SELECT id, balance FROM account ORDER BY id";

    private interface Getter {
        Object from(ResultSet rows) throws SQLException;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE account SET balance = 1 WHERE id = 1",
                "DELETE FROM account WHERE id = 2",
                "INSERT INTO account VALUES (1000, 0)",
                "UPDATE account SET id = 1000 WHERE id = 0"
            })
    void aChangeToRowsThatWereReadRefusesTheReplay(String change) throws Exception {
        Connection connection = begin();
        write(connection, 1);
        try (ResultSet rows = connection.createStatement().executeQuery(ALL_ACCOUNTS)) {
            read(rows, 0, ACCOUNTS);
            assertThat(rows.next()).isFalse();
        }
        loseConnections();
        directly(change);

        assertRefused(connection);
    }

    @Test
    void anotherOrderOfTheSameRowsRefusesTheReplay() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        try (ResultSet rows =
                connection.createStatement().executeQuery("SELECT id FROM account ORDER BY balance, id")) {
            while (rows.next()) {
                rows.getInt(1);
            }
        }
        loseConnections();
        directly("UPDATE account SET balance = 1 WHERE id = 5");

        assertRefused(connection);
    }

    @Test
    void everyPlainGetterIsComparedDeepInAScan() throws Exception {
        List<Getter> getters = List.of(
                rows -> rows.getBoolean(2),
                rows -> rows.getShort(2),
                rows -> rows.getInt("balance"),
                rows -> rows.getLong(2),
                rows -> rows.getFloat(2),
                rows -> rows.getDouble(2),
                rows -> rows.getBigDecimal(2),
                rows -> rows.getString(2));
        Connection connection = begin();
        for (Getter getter : getters) {
            directly("UPDATE account SET balance = 0 WHERE id = 150");
            try (ResultSet rows = connection.createStatement().executeQuery(ALL_ACCOUNTS)) {
                while (rows.next()) {
                    getter.from(rows);
                }
            }
            loseConnections();
            assertThat(stateOf(() -> write(connection, 1))).isEqualTo(NO_ERROR);
            loseConnections();
            directly("UPDATE account SET balance = 1 WHERE id = 150");

            assertThat(stateOf(() -> write(connection, 2))).isEqualTo(RUN_AGAIN);
            connection.rollback();
        }
    }

    @Test
    void aColumnThatWasReadInOneRowAloneIsCompared() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        try (ResultSet rows = connection.createStatement().executeQuery(ALL_ACCOUNTS)) {
            for (int id = 0; rows.next(); id++) {
                rows.getLong(id == 150 ? 2 : 1);
            }
        }
        loseConnections();
        directly("UPDATE account SET balance = 1 WHERE id = 149");
        write(connection, 2);
        loseConnections();
        directly("UPDATE account SET balance = 1 WHERE id = 150");

        assertRefused(connection);
    }

    @Test
    void nullIsNotTakenForZero() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        try (ResultSet rows = connection.createStatement().executeQuery("SELECT max(op) FROM child")) {
            assertThat(rows.next()).isTrue();
            assertThat(rows.getLong(1)).isZero();
            assertThat(rows.wasNull()).isTrue();
        }
        loseConnections();
        directly("INSERT INTO child VALUES (0, 0)");

        assertRefused(connection);
    }

    @Test
    void anotherUpdateCountRefusesTheReplay() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        assertThat(update(connection, "UPDATE account SET balance = 1 WHERE id = 1000"))
                .isZero();
        loseConnections();
        directly("INSERT INTO account VALUES (1000, 0)");

        assertRefused(connection);
    }

    @Test
    void anOpenCursorCarriesOnAndRowsNotYetReadMayChange() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        Statement statement = connection.createStatement();
        ResultSet rows = vendor.worksBesideCursor()
                ? vendor.openCursor(statement, ALL_ACCOUNTS)
                : statement.executeQuery(ALL_ACCOUNTS);
        read(rows, 0, 25);
        loseConnections();
        directly("DELETE FROM account WHERE id >= 150");
        if (!vendor.worksBesideCursor()) {
            // These rows have all arrived, so it takes a statement to notice the loss.
            Sql.balance(connection, 0);
        }
        read(rows, 25, 95);
        loseConnections();
        write(connection, 2);

        assertThat(rows.getInt("id")).as("the current row").isEqualTo(94);
        read(rows, 95, 150);
        assertThat(rows.next()).isFalse();
        connection.commit();
        assertThat(ledger()).containsExactly(1L, 2L);
    }

    @Test
    void anOpenCursorWhoseRowsChangedGives40001() throws Exception {
        ResultSet rows = vendor.openCursor(begin().createStatement(), ALL_ACCOUNTS);
        read(rows, 0, 25);
        loseConnections();
        directly("DELETE FROM account WHERE id = 3");

        assertThat(stateOf(() -> read(rows, 25, ACCOUNTS))).isEqualTo(RUN_AGAIN);
    }

    @Test
    void anAutocommitResultIsReadToItsEndAcrossALoss() throws Exception {
        ResultSet rows = vendor.openCursor(connect().createStatement(), ALL_ACCOUNTS);
        read(rows, 0, 25);
        loseConnections();

        read(rows, 25, ACCOUNTS);
        assertThat(rows.next()).isFalse();
    }

    @Test
    void batchesAreReplayedAndSoIsOneThatIsHalfBuilt() throws Exception {
        Connection connection = begin();
        Statement plain = connection.createStatement();
        plain.addBatch(insertSql(1));
        plain.addBatch(insertSql(2));
        assertThat(plain.executeBatch()).containsExactly(1, 1);
        PreparedStatement prepared = connection.prepareStatement("INSERT INTO ledger (op) VALUES (?)");
        prepared.setLong(1, 99);
        prepared.addBatch();
        prepared.clearBatch();
        prepared.setLong(1, 3);
        prepared.addBatch();
        loseConnections();
        write(connection, 4);
        prepared.setLong(1, 5);
        prepared.addBatch();
        Fault fault =
                proxy.dropReply(running("VALUES (?)").or(running("VALUES ($1)")).or(running("VALUES (5)")), 1);

        assertThat(prepared.executeBatch()).containsExactly(1, 1);
        assertThat(prepared.executeBatch()).isEmpty();
        connection.commit();
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(ledger()).containsExactly(1L, 2L, 3L, 4L, 5L);
    }

    @Test
    void savepointsHoldAcrossALoss() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        Savepoint undone = connection.setSavepoint();
        write(connection, 2);
        connection.rollback(undone);
        write(connection, 3);
        Savepoint named = connection.setSavepoint("named");
        write(connection, 4);
        loseConnections();
        connection.rollback(named);
        loseConnections();
        connection.releaseSavepoint(named);
        write(connection, 5);
        connection.commit();

        assertThat(ledger()).containsExactly(1L, 3L, 5L);
    }

    @Test
    void anErrorThatWasHandledMayHappenAgain() throws Exception {
        Connection connection = afterHandledDuplicate();
        loseConnections();

        connection.commit();

        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void anErrorThatDoesNotHappenAgainRefusesTheReplay() throws Exception {
        Connection connection = afterHandledDuplicate();
        loseConnections();
        directly("DELETE FROM account WHERE id = 0");

        assertRefused(connection);
    }

    @Test
    void anErrorThatIsNewRefusesTheReplay() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        update(connection, "INSERT INTO account VALUES (1000, 0)");
        loseConnections();
        directly("INSERT INTO account VALUES (1000, 5)");

        assertRefused(connection);
    }

    @Test
    void aMutableParameterIsReplayedWithTheValueItHad() throws Exception {
        Connection connection = begin();
        byte[] data = {1, 2, 3};
        Timestamp at = Timestamp.valueOf("2020-01-02 03:04:05");
        PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger (op, data, at) VALUES (?, ?, ?)");
        insert.setLong(1, 1);
        insert.setBytes(2, data);
        insert.setTimestamp(3, at);
        insert.executeUpdate();
        insert.setLong(1, 2);
        insert.setObject(2, data);
        insert.setObject(3, at);
        insert.executeUpdate();
        data[0] = 9;
        at.setNanos(500_000_000);
        loseConnections();
        connection.commit();

        assertThat(number(
                        direct(),
                        "SELECT count(DISTINCT op) FROM ledger WHERE data = ? AND at = TIMESTAMP '2020-01-02 03:04:05'",
                        (Object) new byte[] {1, 2, 3}))
                .isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anErrorIsTheSameOnlyIfItNamesTheSameConstraint(boolean changed) throws Exception {
        directly(
                "DROP TABLE IF EXISTS member",
                "CREATE TABLE member (mail INT UNIQUE, nick INT UNIQUE)",
                "INSERT INTO member VALUES (1, 9)");
        Connection connection = begin();
        Savepoint before = connection.setSavepoint();
        assertThat(stateOf(() -> update(connection, "INSERT INTO member VALUES (1, 2)")))
                .isEqualTo(vendor.duplicateKeyState());
        connection.rollback(before);
        write(connection, 1);
        loseConnections();
        if (changed) {
            directly("UPDATE member SET mail = 9, nick = 2");
        }

        assertThat(stateOf(connection::commit)).isEqualTo(changed ? RUN_AGAIN : NO_ERROR);
        assertThat(ledger()).hasSize(changed ? 0 : 1);
    }

    @Test
    void aStreamThatWasConsumedIsNeverReplayedEmpty() throws Exception {
        Connection connection = begin();
        PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger (op, note, data) VALUES (1, ?, ?)");
        insert.setCharacterStream(1, new StringReader("text"));
        insert.setBinaryStream(2, new ByteArrayInputStream(new byte[] {1, 2, 3}));
        insert.executeUpdate();
        loseConnections();

        String state = stateOf(connection::commit);

        assertTruthful(state);
        assertThat(number(direct(), "SELECT count(*) FROM ledger WHERE note = 'text' AND octet_length(data) = 3"))
                .isEqualTo(ledger().size());
    }

    @Test
    void workDoneThroughUnwrapRefusesTheReplay() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        write(connection.unwrap(direct().getClass()), 2);
        loseConnections();

        assertThat(stateOf(connection::commit)).isIn(RUN_AGAIN, UNKNOWN_OUTCOME, STATE_LOST);
        assertThat(ledger()).isEmpty();
    }

    @Test
    void aKeyThatTheApplicationHoldsIsNeverSomeoneElsesAfterACrash() throws Exception {
        Connection connection = begin();
        long key = Sql.insertParent(connection, 1);
        server.kill();
        server.start();
        Sql.insertParent(direct(), 2);

        assertTruthful(stateOf(() -> {
            update(connection, "INSERT INTO child VALUES (?, 1)", key);
            write(connection, 1);
            connection.commit();
        }));
        assertThat(number(direct(), "SELECT count(*) FROM child c JOIN parent p ON p.id = c.parent AND p.op = c.op"))
                .isEqualTo(ledger().size());
    }

    private Connection afterHandledDuplicate() throws Exception {
        Connection connection = begin();
        Savepoint before = connection.setSavepoint();
        assertThat(stateOf(() -> update(connection, "INSERT INTO account VALUES (0, 0)")))
                .isEqualTo(vendor.duplicateKeyState());
        connection.rollback(before);
        write(connection, 1);
        return connection;
    }

    private static void read(ResultSet rows, int from, int to) throws SQLException {
        for (int id = from; id < to; id++) {
            assertThat(rows.next()).as("row %d", id).isTrue();
            assertThat(rows.getInt("id")).isEqualTo(id);
            assertThat(rows.getLong(2)).isZero();
        }
    }
}
