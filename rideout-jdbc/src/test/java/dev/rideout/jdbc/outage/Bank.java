package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import javax.sql.DataSource;

/** A workload with no idempotency key: transfers in transactions, lone writes in autocommit, and reads. */
final class Bank {
    static final String LONE_WRITE = "INSERT INTO ledger (op) VALUES";
    static final String TRANSFER = "INSERT INTO ledger (op, source, target)";

    private Bank() {}

    static boolean isWrite(long op) {
        return op % 3 != 0;
    }

    static void run(DataSource pool, long op) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            run(connection, op);
        }
    }

    static void run(Connection connection, long op) throws SQLException {
        if (!isWrite(op)) {
            assertThat(number(connection, "SELECT count(*) FROM account WHERE id < ?", op % 100))
                    .isEqualTo(op % 100);
        } else if (op % 3 == 1) {
            write(connection, op);
        } else {
            // Rows are locked in ascending order, so transfers contend but never deadlock.
            Random random = new Random(op);
            int half = OutageTest.ACCOUNTS / 2;
            connection.setAutoCommit(false);
            transfer(connection, op, random.nextInt(half), half + random.nextInt(half));
            connection.commit();
        }
    }

    private static void transfer(Connection connection, long op, int source, int target) throws SQLException {
        String move = "UPDATE account SET balance = balance + ? WHERE id = ?";
        assertThat(update(connection, move, -1, source)).isEqualTo(1);
        assertThat(update(connection, move, 1, target)).isEqualTo(1);
        update(connection, TRANSFER + " VALUES (?, ?, ?)", op, source, target);
    }

    /** Ends the load, and sets what its callers were told against the data. */
    static Audit audit(Load load, OutageTest test) throws Exception {
        load.finish();
        assertThat(unbalancedAccounts(test.direct())).as("unbalanced accounts").isZero();
        Set<Long> writes = load.acknowledged().stream().filter(Bank::isWrite).collect(Collectors.toSet());
        return Audit.of(writes, load.failed().keySet(), test.ledger());
    }

    /** Accounts whose balance is not the sum of their transfers: the trace of half a transaction. */
    static long unbalancedAccounts(Connection connection) throws SQLException {
        return number(connection, """
                SELECT count(*) FROM account a
                LEFT JOIN (SELECT target, count(*) AS n FROM ledger GROUP BY target) credit ON credit.target = a.id
                LEFT JOIN (SELECT source, count(*) AS n FROM ledger GROUP BY source) debit ON debit.source = a.id
                WHERE a.balance <> coalesce(credit.n, 0) - coalesce(debit.n, 0)""");
    }
}
