package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.failure;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A user has as many connections as the server allows it. */
class ConnectionLimitTest extends ConformanceTest {
    private final ServerAdmin administrator = new ServerAdmin(this);

    static List<Vendor> vendors() {
        return ServerAdmin.vendors();
    }

    @BeforeEach
    void allowOneConnection() throws SQLException {
        account = administrator.newUser();
        administrator.limitConnections(account, 1);
    }

    @Test
    void oneMoreConnectionGetsTheVendorsErrorAndTheRestAreUnharmed() throws Exception {
        Connection connection = connect("rideout.stall-after=400ms");
        listenTo(connection);

        assertThat((Throwable) failure(() -> connect("rideout.stall-after=400ms")))
                .matches(administrator::isLimit);
        int before = proxy.accepted();
        execute(connection, vendor.sleep(1));
        assertThat(proxy.accepted()).as("with the side connections").isGreaterThan(before);
        Fault lost = proxy.dropReply(commitOf(LEDGER_WRITE), 1);
        write(connection, 1);

        assertThat(lost.fired()).isOne();
        assertThat(ledger()).containsExactly(1L);
        awaitEvent(Event.CommitSettled.class);
        assertThat(eventsOf(Event.ConnectionLost.class)).hasSize(1);
        assertThat(eventsOf(Event.StateChanged.class)).isEmpty();
    }

    @Test
    void aRecoveryWaitsForASlotAndNamesTheLimitIfNoneComes() throws Exception {
        Connection connection = connect("rideout.deadline=1s");
        listenTo(connection);
        loseConnections();
        AtomicReference<Connection> other = new AtomicReference<>();
        eventually(() -> stateOf(() -> other.set(open(plainUrl()))).equals(NO_ERROR));

        SQLException failure = failure(() -> write(connection, 1));
        assertThat(failure.getSQLState()).isEqualTo(UNAVAILABLE);
        assertThat(failure.getCause()).matches(administrator::isLimit);

        other.get().close();
        eventually(() -> stateOf(() -> write(connection, 2)).equals(NO_ERROR));
        assertThat(ledger()).containsExactly(2L);
        assertThat(eventsOf(Event.StateChanged.class)).isEmpty();
    }
}
