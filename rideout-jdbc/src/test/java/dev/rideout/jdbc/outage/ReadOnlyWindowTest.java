package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.failure;
import static dev.rideout.jdbc.outage.Sql.insertSql;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.jdbc.Database;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The only server is read-only for a while. */
class ReadOnlyWindowTest extends ConformanceTest {
    private final ServerAdmin administrator = new ServerAdmin(this);

    static List<Vendor> vendors() {
        return ServerAdmin.vendors();
    }

    private void beginWindow() throws SQLException {
        closeLater(() -> administrator.setReadOnly(false));
        administrator.setReadOnly(true);
    }

    @Test
    void readsGoOnWhileAWriteWaitsAndEveryConnectionWritesAfterwards() throws Exception {
        Connection writer = begin();
        Connection old = connect();
        listenTo(old);
        write(old, 0);
        beginWindow();

        Future<String> waiting = inBackground(() -> stateOf(() -> {
            balance(writer, 0);
            write(writer, 1);
            writer.commit();
        }));
        awaitEvent(Event.ProbeFailed.class);
        Connection fresh = connect();
        assertThat(balance(old, 0) + balance(fresh, 0)).isZero();
        assertThat(old.isValid(1)).isTrue();
        assertThat(waiting).isNotDone();

        administrator.setReadOnly(false);
        assertThat(waiting.get()).isEqualTo(NO_ERROR);
        write(old, 2);
        Fault lost = proxy.dropReply(commitOf(LEDGER_WRITE), 1);
        write(fresh, 3);
        assertThat(lost.fired()).isOne();
        assertThat(ledger()).containsExactly(0L, 1L, 2L, 3L);
        assertThat(eventsOf(Event.StateChanged.class)).isEmpty();
    }

    @Test
    void aLongWindowFailsWritesAtOnceWithTheirCauseAndReadsRideOutAReset() throws Exception {
        Connection connection = connect("rideout.open-after=0s", "rideout.open-after-failures=2");
        listenTo(connection);
        write(connection, 0);
        beginWindow();

        SQLException refused = failure(() -> write(connection, 1));
        assertThat(refused.getSQLState()).isEqualTo(UNAVAILABLE);
        assertThat(refused.getCause()).matches(administrator::isReadOnly);
        eventually(() -> eventsOf(Event.Alert.class).stream()
                .anyMatch(alert -> alert.message().contains("Reads go on")));
        assertThat(balance(connection, 0)).isZero();
        loseConnections();
        assertThat(balance(connection, 0)).isZero();
        AtomicInteger sent = countRequests(running(LEDGER_WRITE));
        assertThat(failure(() -> write(connection, 2)).getCause()).matches(administrator::isReadOnly);
        assertThat(sent).hasValue(0);
        assertThat(connection.unwrap(RideoutConnection.class).circuitState()).isEqualTo(CircuitState.CLOSED);

        administrator.setReadOnly(false);
        eventually(() -> stateOf(() -> write(connection, 3)).equals(NO_ERROR));
        assertThat(ledger()).containsExactly(0L, 3L);
    }

    @Test
    void aConnectionWithStateOfItsOwnKeepsItAndHearsTheServersRefusal() throws Exception {
        Connection connection = connect();
        write(connection, 0);
        execute(connection, vendor.createTemporaryTable());
        beginWindow();

        assertThat((Throwable) failure(() -> write(connection, 1))).matches(administrator::isReadOnly);
        assertThat(number(connection, "SELECT count(*) FROM scratch")).isZero();

        administrator.setReadOnly(false);
        write(connection, 2);
        assertThat(ledger()).containsExactly(0L, 2L);
    }

    @Test
    void anApplicationThatStartsInTheWindowHasGuardedWritesAfterIt() throws Exception {
        beginWindow();
        Connection connection = connect();
        assertThat(balance(connection, 0)).isZero();
        assertThat((Throwable) failure(() -> write(connection, 1))).matches(administrator::isReadOnly);

        administrator.setReadOnly(false);
        assertThat(balance(connection, 0)).isZero();
        Fault lost = proxy.dropReply(commitOf(LEDGER_WRITE), 1);
        write(connection, 2);

        assertThat(lost.fired()).isOne();
        assertThat(ledger()).containsExactly(2L);
    }

    @Test
    void aDatabaseReadsWhileWritersHoldItsPoolAndReleasesThemAsItCloses() throws Exception {
        Database db = closeLater(Database.builder(url())
                .user(account.name())
                .password(account.password())
                .poolSize(1)
                .listener(events::add)
                .open());
        Callable<String> writer = () -> stateOf(() -> db.transaction(connection -> update(connection, insertSql(1))));
        assertThat(writer.call()).isEqualTo(NO_ERROR);
        beginWindow();
        List<Future<String>> writers = List.of(inBackground(writer), inBackground(writer));
        awaitEvent(Event.ProbeFailed.class);

        assertThat(db.<Long>read(connection -> balance(connection, 0))).isZero();
        assertThat(writers).noneMatch(Future::isDone);

        db.close();
        for (Future<String> waiting : writers) {
            assertThat(waiting.get(10, TimeUnit.SECONDS)).isIn(UNAVAILABLE, "08003");
        }
        assertThat(ledger()).containsExactly(1L);
    }
}
