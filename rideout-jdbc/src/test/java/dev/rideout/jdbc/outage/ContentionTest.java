package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.jdbc.Database;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;

/** Transactions whose replay may well see something else than the application did. */
class ContentionTest extends ConformanceTest {
    private static final int FAULTS = 20;

    private interface Work {
        void run(Connection connection, long op) throws SQLException;
    }

    static List<Vendor> vendors() {
        return Vendors.ONE_DRIVER_EACH;
    }

    @Test
    void readThenWriteMayBeRefusedButNeverLosesAnUpdate() throws Exception {
        Load load = underFaults(overPool(ContentionTest::increment));

        assertThat(load.errorStates()).containsExactly(RUN_AGAIN);
        assertCounted(load);
    }

    @Test
    void readThenWriteThroughTransactionGivesNoError() throws Exception {
        Load load = underFaults(throughDatabase(ContentionTest::increment));

        assertThat(load.failed()).isEmpty();
        assertCounted(load);
        awaitEvent(Event.ReplayRefused.class);
    }

    @Test
    void aChildMayBeRefusedButNeverGetsTheWrongParent() throws Exception {
        Load load = underFaults(overPool(ContentionTest::insertFamily));

        assertThat(load.errorStates()).isSubsetOf(RUN_AGAIN);
        assertFamilies(load);
    }

    @Test
    void parentAndChildThroughTransactionGiveNoError() throws Exception {
        Load load = underFaults(throughDatabase(ContentionTest::insertFamily));

        assertThat(load.failed()).isEmpty();
        assertFamilies(load);
    }

    @Test
    void transactionRunsItsBlockAgainAfterADeadlock() throws Exception {
        Database database = closeLater(Database.open(plainUrl(), account.name(), account.password()));
        CountDownLatch bothHoldALock = new CountDownLatch(2);
        AtomicInteger runs = new AtomicInteger();
        List<Future<Integer>> transfers = new ArrayList<>();
        for (int first : List.of(0, 1)) {
            transfers.add(inBackground(() -> database.transaction(connection -> {
                runs.incrementAndGet();
                String credit = "UPDATE account SET balance = balance + 1 WHERE id = ?";
                update(connection, credit, first);
                bothHoldALock.countDown();
                eventually(() -> bothHoldALock.getCount() == 0);
                return update(connection, credit, 1 - first);
            })));
        }

        for (Future<Integer> transfer : transfers) {
            assertThat(transfer.get()).isEqualTo(1);
        }
        assertThat(runs.get()).isGreaterThan(2);
        assertThat(List.of(balance(direct(), 0), balance(direct(), 1))).containsOnly(2L);
    }

    @Test
    void transactionNeverRunsItsBlockAgainAfterAnUnknownOutcome() throws Exception {
        Database database = closeLater(Database.builder(url())
                .user(account.name())
                .password(account.password())
                .policy(Policy.of(Map.of("deadline", "1s")))
                .poolSize(1)
                .open());
        Fault fault = proxy.dropReply(thenRefuse(commitOf(LEDGER_WRITE)), 1);
        AtomicInteger runs = new AtomicInteger();

        String state = stateOf(() -> database.transaction(connection -> {
            write(connection, 1);
            return runs.incrementAndGet();
        }));

        assertThat(state).isEqualTo(UNKNOWN_OUTCOME);
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(runs).hasValue(1);
        assertThat(ledger()).containsExactly(1L);
    }

    private static void increment(Connection connection, long op) throws SQLException {
        long seen = number(connection, "SELECT balance FROM account WHERE id = ? FOR UPDATE", op % 2);
        update(connection, "UPDATE account SET balance = ? WHERE id = ?", seen + 1, op % 2);
        write(connection, op);
    }

    private static void insertFamily(Connection connection, long op) throws SQLException {
        update(connection, "INSERT INTO child VALUES (?, ?)", Sql.insertParent(connection, op), op);
        write(connection, op);
    }

    private Load.Operation overPool(Work work) {
        DataSource pool = pool(url());
        return op -> {
            try (Connection connection = pool.getConnection()) {
                connection.setAutoCommit(false);
                work.run(connection, op);
                connection.commit();
            }
        };
    }

    private Load.Operation throughDatabase(Work work) throws SQLException {
        Database database = closeLater(Database.builder(url())
                .user(account.name())
                .password(account.password())
                .listener(events::add)
                .poolSize(10)
                .open());
        return op -> {
            long result = database.transaction(connection -> {
                work.run(connection, op);
                return op;
            });
            assertThat(result).isEqualTo(op);
        };
    }

    /** Cuts transactions in the middle, before their commit and after it, then resets all connections. */
    private Load underFaults(Load.Operation operation) throws Exception {
        expectContendedRollbacks();
        Load load = closeLater(new Load(operation));
        List<Fault> faults = List.of(
                proxy.dropReply(running(LEDGER_WRITE).every(13), FAULTS),
                proxy.dropRequest(commitOf(LEDGER_WRITE).every(11), FAULTS),
                proxy.dropReply(commitOf(LEDGER_WRITE).every(11), FAULTS));
        eventually(() -> faults.stream().allMatch(fault -> fault.fired() == FAULTS));
        loseConnections();
        load.finish();
        assertThat(Audit.of(load.acknowledged(), load.failed().keySet(), ledger()))
                .isEqualTo(new Audit(load.failed().size(), 0, 0, 0));
        return load;
    }

    private void assertCounted(Load load) throws SQLException {
        assertThat(number(direct(), "SELECT sum(balance) FROM account"))
                .isEqualTo(load.acknowledged().size());
    }

    private void assertFamilies(Load load) throws SQLException {
        for (String rows : List.of("parent", "child", "child c JOIN parent p ON p.id = c.parent AND p.op = c.op")) {
            assertThat(number(direct(), "SELECT count(*) FROM " + rows))
                    .as(rows)
                    .isEqualTo(load.acknowledged().size());
        }
    }
}
