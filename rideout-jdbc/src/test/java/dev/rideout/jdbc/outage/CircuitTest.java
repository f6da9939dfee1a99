package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.failure;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.Account;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;

/** An outage that lasts: no storm, no hang, and a pool that hides neither. */
class CircuitTest extends ConformanceTest {
    /** HikariCP's own wait and Rideout's deadline are both 30 s, so a call that ends within this waited for neither. */
    private static final Duration NO_WAIT = Duration.ofSeconds(10);

    @Test
    void anOutageOfThreeSecondsDrawsAtMostFortyConnectionAttempts() throws Exception {
        expectContendedRollbacks();
        DataSource pool = pool(url());
        Load load = closeLater(new Load(op -> Bank.run(pool, op)));
        load.awaitProgress();

        int before = proxy.accepted();
        beginOutage();
        long start = System.nanoTime();
        await().during(Duration.ofSeconds(3))
                .atMost(Duration.ofSeconds(60))
                .until(() -> load.failed().isEmpty());
        int attempts = proxy.accepted() - before;
        long overrunMillis = Duration.ofNanos(System.nanoTime() - start).toMillis() - 3500;
        proxy.heal();
        load.finish();

        System.out.println(vendor + ": " + attempts + " connection attempts in the outage");
        // A stalled machine lengthens the outage, and the prober may try four times a second.
        assertThat(attempts).isBetween(2, 40 + (int) Math.max(0, overrunMillis / 250));
        Set<Long> writes = load.acknowledged().stream().filter(Bank::isWrite).collect(Collectors.toSet());
        assertThat(Audit.of(writes, load.failed().keySet(), ledger())).isEqualTo(Audit.CLEAN);
    }

    @Test
    void anOpenCircuitFailsAtOnceThroughThePoolAlertsOnceAndRecoversByItself() throws Exception {
        DataSource pool = pool(url("rideout.open-after=1s"));
        Connection held = closeLater(pool.getConnection());
        RideoutConnection rideout = held.unwrap(RideoutConnection.class);
        listenTo(held);
        beginOutage();

        assertThat(stateOf(() -> write(held, 1))).isEqualTo(UNAVAILABLE);
        assertThat(rideout.circuitState()).isIn(CircuitState.OPEN, CircuitState.HALF_OPEN);
        assertThat(held.isValid(1)).isFalse();
        long start = System.nanoTime();
        for (int call = 0; call < 30; call++) {
            assertThat(stateOf(() -> writeThrough(pool, 2))).isEqualTo(UNAVAILABLE);
        }
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(NO_WAIT);

        proxy.heal();
        eventually(() -> !Set.of(CircuitState.OPEN, CircuitState.HALF_OPEN).contains(rideout.circuitState()));
        writeThrough(pool, 3);
        write(held, 4);
        assertThat(held.isValid(10)).isTrue();
        eventually(() -> balance(held, 0) == 0 && alerts().contains(Event.Alert.Kind.RECOVERED));
        assertThat(alerts()).containsExactly(Event.Alert.Kind.CIRCUIT_OPENED, Event.Alert.Kind.RECOVERED);
        assertThat(ledger()).containsExactly(3L, 4L);
    }

    @Test
    void aConnectionOpenedInAnOutageWaitsAtItsFirstUse() throws Exception {
        connect().close();
        proxy.refuse();

        Connection lazy = connect();
        lazy.setAutoCommit(false);
        assertThat(lazy.isValid(1)).isFalse();
        int before = proxy.accepted();
        Future<String> firstUse = inBackground(() -> stateOf(() -> write(lazy, 1)));
        eventually(() -> proxy.accepted() >= before + 2);
        assertThat(firstUse).isNotDone();
        proxy.heal();

        assertThat(firstUse.get()).isEqualTo(NO_ERROR);
        assertThat(ledger()).isEmpty();
        lazy.commit();
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aServerThatWasNeverReachedGivesNoLazyConnection() {
        proxy.refuse();

        SQLException failure = failure(() -> connect("rideout.deadline=500ms"));

        assertThat(proxy.accepted()).isPositive();
        assertThat(failure.getSQLState())
                .isIn(UNAVAILABLE, failure(() -> open(plainUrl())).getSQLState());
    }

    @Test
    void credentialsThatNeverWorkedGiveNoLazyConnection() throws Exception {
        connect("rideout.deadline=500ms").close();
        proxy.refuse();
        account = new Account(account.name(), "wrong");

        assertThat(stateOf(() -> connect("rideout.deadline=500ms"))).isNotEqualTo(NO_ERROR);
    }

    @Test
    void anInterruptEndsTheWaitForTheServerAndStaysSet() throws Exception {
        Connection connection = connect("rideout.deadline=15s");
        // With nothing listening, H2's client retries by itself, and its sleeps swallow interrupts.
        proxy.close();
        Thread caller = Thread.currentThread();
        Future<?> interrupter = inBackground(() -> {
            eventually(() ->
                    Set.of(Thread.State.WAITING, Thread.State.TIMED_WAITING).contains(caller.getState()));
            caller.interrupt();
            return null;
        });
        long start = System.nanoTime();

        String state = stateOf(() -> write(connection, 1));

        assertThat(Thread.interrupted()).isTrue();
        interrupter.get();
        assertThat(state).isNotIn(NO_ERROR, UNKNOWN_OUTCOME);
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(NO_WAIT);
        assertThat(ledger()).isEmpty();
    }

    @Test
    void rollingBackAndClosingInAnOutageDoNotWait() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        beginOutage();
        long start = System.nanoTime();

        connection.rollback();
        connection.close();

        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(NO_WAIT);
        assertThat(ledger()).isEmpty();
    }

    private static void writeThrough(DataSource pool, long op) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            write(connection, op);
        }
    }

    private List<Event.Alert.Kind> alerts() {
        return eventsOf(Event.Alert.class).stream().map(Event.Alert::kind).toList();
    }
}
