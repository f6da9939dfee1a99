package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.CommitGuard;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Cuts the connection at every message boundary of a write, and for each again at every boundary of its recovery. */
class BoundaryTest extends ConformanceTest {
    /** Cases mostly wait for the prober, so several run side by side, each on its own proxy. */
    private static final int LANES = 6;

    private static final int MAX_BOUNDARIES = 500;

    private interface Work {
        void run(Connection connection, long op, int account) throws SQLException;
    }

    /** An operation's number tells where it was cut: {@code 7012} is boundary 7, then 12 boundaries later. */
    private record Case(long op, int cuts, SQLException failure) {}

    @Test
    void aTransactionIsAppliedOnceOrTruthfullyRefused() throws Exception {
        List<Case> cases = sweep(false, (connection, op, account) -> {
            update(
                    connection,
                    "UPDATE account SET balance = ? WHERE id = ?",
                    balance(connection, account) + 1,
                    account);
            write(connection, op);
            connection.commit();
        });

        assertSound(cases, 8);
        assertThat(number(direct(), "SELECT sum(balance) FROM account")).isEqualTo(ledger().size());
    }

    @Test
    void anAutocommitWriteIsAppliedOnceOrTruthfullyRefused() throws Exception {
        assertSound(sweep(true, (connection, op, account) -> write(connection, op)), 4);
    }

    private List<Case> sweep(boolean autoCommit, Work work) throws Exception {
        // The guard is installed now, so that all cases count the same boundaries.
        useFreshDatabase();
        expectContendedRollbacks();
        update(connect(), "UPDATE account SET balance = 0");
        List<Case> cases = new CopyOnWriteArrayList<>();
        AtomicInteger firstCuts = new AtomicInteger();
        List<Future<?>> lanes = new ArrayList<>();
        for (int lane = 0; lane < LANES; lane++) {
            FaultProxy own = newProxy();
            lanes.add(inBackground(() -> {
                int cuts;
                do {
                    cuts = sweepRecovery(own, firstCuts.incrementAndGet(), autoCommit, work, cases);
                } while (cuts > 0);
                return null;
            }));
        }
        for (Future<?> lane : lanes) {
            lane.get();
        }
        return cases;
    }

    /** Moves the second cut on until the work ends before it, and returns how many cuts that last case had. */
    private int sweepRecovery(FaultProxy own, int first, boolean autoCommit, Work work, List<Case> cases)
            throws SQLException {
        int stride = vendor.boundaryStride();
        for (int second = 1 + first % stride; second < MAX_BOUNDARIES; second += stride) {
            long op = first * 1000L + second;
            try (Connection connection = DriverManager.getConnection(url(own), account.name(), account.password())) {
                connection.setAutoCommit(autoCommit);
                Fault cut = own.cutAt(first, first + second);
                SQLException failure = null;
                try {
                    work.run(connection, op, first);
                } catch (SQLException e) {
                    failure = e;
                }
                cut.cancel();
                int cuts = cut.fired();
                cases.add(new Case(op, cuts, failure));
                if (cuts < 2) {
                    return cuts;
                }
            }
        }
        throw new AssertionError("The recovery from a cut at boundary " + first + " never ends");
    }

    private void assertSound(List<Case> cases, int leastBoundaries) throws SQLException {
        List<Long> applied = new ArrayList<>();
        for (Case c : cases) {
            if (c.failure() == null || wasApplied(c.failure())) {
                applied.add(c.op());
            }
        }
        Collections.sort(applied);
        assertThat(ledger()).isEqualTo(applied);

        long boundaries = cases.stream().filter(c -> c.cuts() == 1).count();
        long cutTwice = cases.stream().filter(c -> c.cuts() == 2).count();
        List<Case> refused = cases.stream().filter(c -> c.failure() != null).toList();
        System.out.printf(
                "%s: %d boundaries, %d cases cut twice, %d refused%n", vendor, boundaries, cutTwice, refused.size());
        assertThat(boundaries).isGreaterThanOrEqualTo(leastBoundaries);
        assertThat(cutTwice).as("cases cut twice").isGreaterThanOrEqualTo(10 * boundaries);
        assertThat(refused).hasSizeLessThanOrEqualTo(cases.size() / 50).allMatch(c -> c.cuts() == 2);
    }

    private boolean wasApplied(SQLException failure) throws SQLException {
        if (RUN_AGAIN.equals(failure.getSQLState()) || UNAVAILABLE.equals(failure.getSQLState())) {
            return false;
        }
        assertThat(failure.getSQLState()).as("%s", failure).isEqualTo(UNKNOWN_OUTCOME);
        try (Connection direct = direct()) {
            CommitGuard.Outcome outcome = CommitGuard.outcome(direct, outcomeId(failure));
            assertThat(outcome).isNotEqualTo(CommitGuard.Outcome.UNKNOWN);
            return outcome == CommitGuard.Outcome.COMMITTED;
        }
    }
}
