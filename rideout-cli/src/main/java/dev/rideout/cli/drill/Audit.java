package dev.rideout.cli.drill;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.BitSet;

/**
 * What the database holds, set against what the application was told.
 *
 * @param lost writes that were reported as done, and have no ledger row
 * @param doubled writes that have more than one
 * @param failedButApplied writes that were reported as failed, and have one
 * @param wrongRows ledger rows that no operation asked for, balances that the ledger does not explain, and parents and
 *     children that do not belong together
 */
record Audit(int lost, int doubled, int failedButApplied, int wrongRows) {

    /** Call only once nothing writes to the bank any more. */
    static Audit of(Bank bank, Tally.Answers answers, Connection connection) throws SQLException {
        var applied = new BitSet();
        var doubled = new BitSet();
        long[] balances = new long[Operation.ACCOUNTS];
        Arrays.fill(balances, Bank.OPENING_BALANCE);
        int wrong = 0;
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(
                        "SELECT operation, payer, payee, amount, settled FROM " + bank.ledger())) {
            while (row.next()) {
                Operation operation = Operation.numbered(row.getInt(1));
                if (operation.number() < 0 || operation.number() >= answers.started() || !records(row, operation)) {
                    wrong++;
                    continue;
                }
                (applied.get(operation.number()) ? doubled : applied).set(operation.number());
                if (operation.kind() == Operation.Kind.TRANSFER) {
                    balances[operation.payer()] -= operation.amount();
                    balances[operation.payee()] += operation.amount();
                }
            }
        }
        long lost = answers.succeeded().stream()
                .filter(number -> Operation.numbered(number).writes() && !applied.get(number))
                .count();
        long failedButApplied = answers.failed().stream().filter(applied::get).count();
        return new Audit(
                (int) lost,
                doubled.cardinality(),
                (int) failedButApplied,
                wrong + wrongBalances(bank, balances, connection) + wrongKeys(bank, connection));
    }

    private static boolean records(ResultSet row, Operation operation) throws SQLException {
        return operation.writes()
                && row.getInt(2) == operation.payer()
                && row.getInt(3) == operation.payee()
                && row.getInt(4) == operation.amount()
                && row.getBoolean(5) == (operation.kind() == Operation.Kind.TRANSFER);
    }

    private static int wrongKeys(Bank bank, Connection connection) throws SQLException {
        if (bank.receipts() == null) {
            return 0;
        }
        String children = bank.ledger() + " c";
        String parents = bank.receipts() + " p";
        String matched = " ON p.id = c.receipt AND p.operation = c.operation WHERE ";
        return Dialect.count(
                        connection,
                        "SELECT COUNT(*) FROM " + children + " LEFT JOIN " + parents + matched
                                + "c.settled AND p.id IS NULL")
                + Dialect.count(
                        connection,
                        "SELECT COUNT(*) FROM " + parents + " LEFT JOIN " + children + matched + "c.receipt IS NULL");
    }

    private static int wrongBalances(Bank bank, long[] expected, Connection connection) throws SQLException {
        int right = 0;
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(bank.balances())) {
            while (row.next()) {
                if (row.getLong(2) == expected[row.getInt(1)]) {
                    right++;
                }
            }
        }
        return expected.length - right;
    }
}
