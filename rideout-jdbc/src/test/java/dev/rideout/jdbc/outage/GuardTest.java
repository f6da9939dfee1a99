package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.insertSql;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.any;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Commits whose fate the client can't see. */
class GuardTest extends ConformanceTest {
    @Test
    @Tag(DECISION)
    void aLostReplyIsSettledWithoutRunningAnythingAgain() throws Exception {
        Connection connection = begin();
        listenTo(connection);
        AtomicInteger writes = countRequests(running(LEDGER_WRITE));
        Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE), 1);

        write(connection, 1);
        connection.commit();

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(writes).hasValue(1);
        assertThat(awaitEvent(Event.CommitSettled.class).committed()).isTrue();
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void theFenceAloneStopsACommitThatArrivesAfterTheReplay() throws Exception {
        useFreshDatabase();
        Connection connection = begin();
        vendor.forbidEndingSessions(admin());
        Duration delay = Duration.ofSeconds(1);
        Fault fault = proxy.deliverLate(commitOf(LEDGER_WRITE), delay, 1);
        long start = System.nanoTime();

        write(connection, 1);
        connection.commit();
        eventually(() -> fault.fired() == 1);

        assertThat(Duration.ofNanos(System.nanoTime() - start))
                .as("the old session lived on")
                .isGreaterThan(delay);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    @Tag(DECISION)
    void aFenceWhoseReplyWasLostDoesNotTakeItselfForTheCommit() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        Fault commit = proxy.dropRequest(commitOf(LEDGER_WRITE), 1);
        Fault fence = proxy.dropReply(vendor.fenceCommit(), 1);

        connection.commit();

        assertThat(List.of(commit.fired(), fence.fired())).containsOnly(1);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aCommitLostInACrashIsNotMistakenForALaterTransaction() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        Fault fault = proxy.dropRequest(thenRefuse(commitOf(LEDGER_WRITE)), 1);
        Future<String> commit = inBackground(() -> stateOf(connection::commit));
        eventually(() -> fault.fired() == 1);
        server.kill();
        server.start();
        // PostgreSQL hands the lost transaction's id to one of these.
        Connection other = direct();
        for (int i = 0; i < 20; i++) {
            execute(other, "UPDATE account SET balance = balance + 1 WHERE id = 0");
        }
        proxy.heal();

        assertThat(commit.get()).isEqualTo(NO_ERROR);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aCommitFromJustBeforeACrashIsFoundAfterIt() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        Fault fault = proxy.dropReply(thenRefuse(commitOf(LEDGER_WRITE)), 1);
        Future<String> commit = inBackground(() -> stateOf(connection::commit));
        eventually(() -> fault.fired() == 1);
        server.kill();
        server.start();
        proxy.heal();

        assertThat(commit.get()).isEqualTo(NO_ERROR);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    @Tag(DECISION)
    void anAutocommitWriteKeepsItsCountAndKeysWhenItsCommitOrTheReplyIsLost() throws Exception {
        Connection connection = connect();
        proxy.dropReply(commitOf("INSERT INTO parent"), 1);
        long first = Sql.insertParent(connection, 1);
        proxy.dropRequest(commitOf("INSERT INTO parent"), 1);
        long second = Sql.insertParent(connection, 2);
        proxy.dropReply(commitOf("UPDATE account"), 1);
        int count = update(connection, "UPDATE account SET balance = balance + 1 WHERE id < 7");

        assertThat(proxy.fired()).isEqualTo(3);
        assertThat(count).isEqualTo(7);
        assertThat(number(direct(), "SELECT sum(balance) FROM account")).isEqualTo(7);
        assertThat(number(direct(), "SELECT count(*) FROM parent")).isEqualTo(2);
        assertThat(number(direct(), "SELECT id FROM parent WHERE op = 1")).isEqualTo(first);
        assertThat(number(direct(), "SELECT id FROM parent WHERE op = 2")).isEqualTo(second);
    }

    @Test
    void anAutocommitBatchIsAppliedOnce() throws Exception {
        PreparedStatement insert = connect().prepareStatement("INSERT INTO ledger (op) VALUES (?)");
        for (long op = 1; op <= 3; op++) {
            insert.setLong(1, op);
            insert.addBatch();
        }
        proxy.dropReply(running(LEDGER_WRITE), 1);
        proxy.dropReply(commitOf(LEDGER_WRITE), 1);

        assertThat(insert.executeBatch()).containsExactly(1, 1, 1);
        assertThat(proxy.fired()).isEqualTo(2);
        assertThat(ledger()).containsExactly(1L, 2L, 3L);
    }

    @Test
    void aWriteDressedAsAQueryIsGuarded() throws Exception {
        Connection connection = connect();
        proxy.dropReply(running(LEDGER_WRITE), 1);
        proxy.dropReply(commitOf(LEDGER_WRITE), 1);

        assertThat(number(connection, vendor.writeInsideQuery(1))).isEqualTo(1);
        assertThat(proxy.fired()).isEqualTo(2);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    @Tag(DECISION)
    void aPlainAutocommitReadPaysNothingAndIsRunAgain() throws Exception {
        useFreshDatabase();
        Connection plain = open(plainUrl());
        Connection connection = connect();
        balance(plain, 0);
        balance(connection, 0);
        AtomicInteger requests = countRequests(any());
        balance(plain, 0);
        int plainRequests = requests.getAndSet(0);

        balance(connection, 0);
        assertThat(requests).hasValue(plainRequests);

        Fault fault = proxy.dropReply(running("SELECT balance"), 1);
        assertThat(balance(connection, 0)).isZero();
        assertThat(fault.fired()).isEqualTo(1);
    }

    @Test
    void theMarkerTravelsWithItsCommitInOneRoundTrip() throws Exception {
        useFreshDatabase();
        Connection connection = begin();
        write(connection, 1);
        connection.commit();
        write(connection, 2);
        List<List<String>> requests = new CopyOnWriteArrayList<>();
        countRequests(request -> requests.add(request.sql()));

        connection.commit();

        assertThat(requests).hasSize(vendor.roundTripsToCommit());
    }

    @Test
    @Tag(DECISION)
    void aTransactionThatOnlyReadLeavesNoMarker() throws Exception {
        useFreshDatabase();
        Connection connection = begin();
        write(connection, 1);
        connection.commit();
        balance(connection, 0);
        connection.commit();

        assertThat(number(admin(), "SELECT count(*) FROM " + vendor.guardTable("commit_guard")))
                .isEqualTo(1);
    }

    @Test
    void turningAutocommitOnIsAGuardedCommit() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE), 1);

        connection.setAutoCommit(true);
        write(connection, 2);

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(ledger()).containsExactly(1L, 2L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"COMMIT", "/* done */ commit work", "UPDATE account SET balance = 1; COMMIT"})
    @Tag(DECISION)
    void aCommitTypedAsSqlIsNeverAppliedTwice(String sql) throws Exception {
        Connection connection = open(vendor.withScripts(url()));
        connection.setAutoCommit(false);
        write(connection, 1);
        Fault fault = proxy.dropReply(running(sql).or(commitOf(LEDGER_WRITE)), 1);

        String state = stateOf(() -> {
            execute(connection, sql);
            connection.commit();
        });

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(state).isIn(NO_ERROR, UNKNOWN_OUTCOME);
        assertThat(ledger()).containsExactly(1L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"COMMIT", "UPDATE account SET balance = 1; COMMIT"})
    @Tag(DECISION)
    void workBeforeACommitTypedAsSqlIsNeverReplayed(String sql) throws Exception {
        Connection connection = open(vendor.withScripts(url()));
        connection.setAutoCommit(false);
        write(connection, 1);
        execute(connection, sql);
        loseConnections();

        String state = stateOf(() -> {
            write(connection, 2);
            connection.commit();
        });

        assertThat(ledger()).isEqualTo(state.equals(NO_ERROR) ? List.of(1L, 2L) : List.of(1L));
    }

    @Test
    void aTransactionOpenedAsSqlInAutocommitIsNeverCommittedByHalves() throws Exception {
        Connection connection = connect();
        execute(connection, "BEGIN", insertSql(1));
        assertThat(ledger()).isEmpty();
        loseConnections();

        String state = stateOf(() -> execute(connection, insertSql(2), "COMMIT"));

        assertThat(ledger()).isEqualTo(state.equals(NO_ERROR) ? List.of(1L, 2L) : List.of());
    }
}
