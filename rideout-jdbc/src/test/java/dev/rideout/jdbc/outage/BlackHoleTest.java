package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Packets are dropped and no reset comes. The server goes on believing in its clients, and keeps their locks. */
class BlackHoleTest extends ConformanceTest {
    /** For tests of what happens, rather than of how soon. */
    private static final String SOON = "rideout.stall-after=500ms";

    private static final String LOCK_ROW = "UPDATE account SET balance = balance WHERE id = 0";

    static List<Vendor> vendors() {
        return Vendors.ALL.stream().filter(Vendor::detectsBlackHoles).toList();
    }

    @Test
    void droppedFlowsCostNothing() throws Exception {
        Traffic traffic = new Traffic(this, url());
        assertThat(proxy.silenceExisting()).isPositive();
        traffic.assertClean("dropped flows");
    }

    @Test
    void droppedFlowsThatQueueForOneRowCostNothing() throws Exception {
        Traffic traffic = new Traffic(this, url(), (connection, op) -> {
            connection.setAutoCommit(false);
            update(connection, LOCK_ROW);
            if (Bank.isWrite(op)) {
                write(connection, op);
            }
            connection.commit();
        });
        awaitLockWaiters(5);
        assertThat(proxy.silenceExisting()).isPositive();
        traffic.assertClean("dropped flows, hot row");
    }

    @Test
    void aHostThatVanishesAndReturnsCostsNothing() throws Exception {
        Traffic traffic = new Traffic(this, url("rideout.stall-after=1s"));
        assertThat(proxy.silenceAll()).isPositive();
        awaitEvent(Event.StateChanged.class);
        proxy.heal();
        traffic.timeNextWrite("the host's return");
        traffic.assertClean("vanished host");
    }

    @Test
    void aCommitThatFellIntoTheHoleIsAppliedOnce() throws Exception {
        Connection connection = begin(SOON);
        write(connection, 1);
        assertThat(proxy.silenceExisting()).isPositive();

        connection.commit();

        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aWriteTooLargeForTheSocketsBuffersGetsThrough() throws Exception {
        Connection connection = begin(SOON);
        assertThat(proxy.silenceExisting()).isPositive();

        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger (op, note) VALUES (?, ?)")) {
            for (int op = 0; op < 200; op++) {
                insert.setLong(1, op);
                insert.setString(2, "x".repeat(10_000));
                insert.addBatch();
            }
            insert.executeBatch();
        }
        connection.commit();

        assertThat(ledger()).hasSize(200).doesNotHaveDuplicates();
    }

    @Test
    void validationReplacesADroppedFlowAndFailsForAVanishedHost() throws Exception {
        Connection connection = connect(SOON);
        listenTo(connection);

        assertThat(proxy.silenceExisting()).isPositive();
        assertThat(connection.isValid(0)).isTrue();
        awaitEvent(Event.Reconnected.class);

        assertThat(proxy.silenceAll()).isPositive();
        assertThat(connection.isValid(0)).isFalse();
    }

    @Test
    void connectingToAVanishedHostEnds() throws Exception {
        String url = url(SOON, "rideout.deadline=1s");
        proxy.silenceAll();
        assertThat(stateOf(() -> open(url))).startsWith("08");
        proxy.heal();
        open(url).close();
        proxy.silenceAll();

        Connection lazy = open(url);

        assertThat(stateOf(() -> write(lazy, 1))).isEqualTo(UNAVAILABLE);
        assertThat(ledger()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"rollback", "close", "abort"})
    void locksGoWithATransactionThatIsGivenUpInTheHole(String how) throws Exception {
        Connection connection = begin(SOON);
        update(connection, LOCK_ROW);
        write(connection, 1);
        assertThat(proxy.silenceExisting()).isPositive();

        switch (how) {
            case "rollback" -> connection.rollback();
            case "close" -> connection.close();
            default -> connection.abort(Runnable::run);
        }

        assertRowComesFree();
    }

    @Test
    void locksGoWhenAHostReturnsAfterTheCircuitHasOpened() throws Exception {
        Connection connection = begin(SOON, "rideout.open-after=0s", "rideout.open-after-failures=1");
        listenTo(connection);
        update(connection, LOCK_ROW);
        assertThat(proxy.silenceAll()).isPositive();
        assertThat(stateOf(() -> write(connection, 1))).isEqualTo(UNAVAILABLE);
        connection.rollback();
        int probes = eventsOf(Event.ProbeFailed.class).size();
        eventually(() -> eventsOf(Event.ProbeFailed.class).size() >= probes + 2);

        proxy.heal();

        assertRowComesFree();
    }

    @Test
    void closingFromAnotherThreadEndsACallThatHangs() throws Exception {
        Connection connection = begin("rideout.stall-after=1h");
        update(connection, LOCK_ROW);
        Connection holder = direct();
        holder.setAutoCommit(false);
        String lockAnother = "UPDATE account SET balance = balance WHERE id = 1";
        update(holder, lockAnother);
        Future<String> call = inBackground(() -> stateOf(() -> update(connection, lockAnother)));
        awaitLockWaiters(1);
        assertThat(proxy.silenceExisting()).isPositive();

        connection.close();

        assertThat(call.get()).isEqualTo("08003");
        assertRowComesFree();
    }

    private void assertRowComesFree() throws Exception {
        Connection other = direct();
        Future<Boolean> locked = inBackground(() -> {
            execute(other, LOCK_ROW);
            return true;
        });
        assertThat(locked.get(30, TimeUnit.SECONDS)).isTrue();
        assertThat(ledger()).isEmpty();
    }
}
