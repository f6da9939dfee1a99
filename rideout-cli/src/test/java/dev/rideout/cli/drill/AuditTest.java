package dev.rideout.cli.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.cli.command.Vendor;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each kind of harm is done on purpose, to show that the audit finds it. */
class AuditTest {
    private final Bank bank = Bank.in("public", "test", Workload.KEYS, Vendor.H2);
    private final Tally tally = new Tally();
    private Connection connection;

    @BeforeEach
    void open() throws SQLException {
        connection = DriverManager.getConnection("jdbc:h2:mem:");
        bank.create(connection, Vendor.H2);
    }

    @AfterEach
    void close() throws SQLException {
        connection.close();
    }

    /** Runs two transfers, an order and a lookup: three writes. */
    private void work(int timesApplied, boolean reportedDone) throws SQLException {
        for (int i = 0; i < 4; i++) {
            Operation operation = tally.start();
            for (int time = 0; time < timesApplied; time++) {
                assertThat(bank.perform(operation, connection)).isTrue();
                connection.setAutoCommit(true);
            }
            if (reportedDone) {
                tally.succeeded(operation, true, System.nanoTime());
            } else {
                tally.failed(operation, new SQLException("lost", "08006"), System.nanoTime());
            }
        }
    }

    private Audit audit() throws SQLException {
        return Audit.of(bank, tally.answers(), connection);
    }

    private void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    @Test
    void trueAnswersAreClean() throws SQLException {
        work(1, true);
        work(0, false);

        assertThat(audit()).isEqualTo(new Audit(0, 0, 0, 0));
    }

    @Test
    void findsLostWrites() throws SQLException {
        work(0, true);

        assertThat(audit()).isEqualTo(new Audit(3, 0, 0, 0));
    }

    @Test
    void findsDoubledWrites() throws SQLException {
        work(2, true);

        assertThat(audit()).isEqualTo(new Audit(0, 3, 0, 0));
    }

    @Test
    void findsFailuresThatWereApplied() throws SQLException {
        work(1, false);

        assertThat(audit()).isEqualTo(new Audit(0, 0, 3, 0));
    }

    @Test
    void findsBalancesThatTheLedgerDoesNotExplainThoughTheirSumIsRight() throws SQLException {
        work(1, true);
        execute("UPDATE " + bank.accounts() + " SET balance = balance + 1 - 2 * id WHERE id < 2");

        assertThat(audit()).isEqualTo(new Audit(0, 0, 0, 2));
    }

    @Test
    void findsRowsThatNobodyAskedFor() throws SQLException {
        work(1, true);
        execute("UPDATE " + bank.ledger() + " SET amount = amount + 1 WHERE NOT settled");
        execute("INSERT INTO " + bank.ledger() + " VALUES (99, 1, 2, 3, 0, FALSE)");

        assertThat(audit()).isEqualTo(new Audit(1, 0, 0, 2));
    }

    @Test
    void findsChildrenWithAnothersKeyAndParentsWithoutAChild() throws SQLException {
        work(1, true);
        execute("UPDATE " + bank.ledger() + " SET receipt = 1 WHERE receipt = 2");

        assertThat(audit()).isEqualTo(new Audit(0, 0, 0, 2));
    }

    @Test
    void anOperationNoticesAWrongRead() throws SQLException {
        execute("UPDATE " + bank.accounts() + " SET holder = 'nobody'");

        assertThat(bank.perform(Operation.numbered(3), connection)).isFalse();
    }
}
