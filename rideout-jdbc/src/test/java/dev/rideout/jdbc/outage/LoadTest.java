package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.Event;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;

/** Sixteen threads over default HikariCP, with an audit of every write. */
class LoadTest extends ConformanceTest {
    private static final int FAULTS = 50;

    private Load load;

    @Test
    void aCleanRestartCostsNothing() throws Exception {
        startLoad();
        server.stop();
        server.start();

        assertClean();
    }

    @Test
    void aCrashCostsNothing() throws Exception {
        startLoad();
        server.kill();
        server.start();

        assertClean();
    }

    @Test
    void resettingAllConnectionsTwiceASecondCostsNothing() throws Exception {
        expectContendedRollbacks();
        startLoad();
        AtomicInteger rounds = new AtomicInteger();
        await().pollInterval(Duration.ofMillis(500))
                .atMost(Duration.ofSeconds(60))
                .until(() -> proxy.resetAll() > 0 && rounds.incrementAndGet() == 6);

        assertClean();
    }

    @Test
    void fiftyLostCommitRepliesCostNothing() throws Exception {
        expectContendedRollbacks();
        startLoad();
        awaitAll(proxy.dropReply(commitOf(LEDGER_WRITE).every(7), FAULTS));

        assertClean();
        eventually(() -> eventsOf(Event.CommitSettled.class).size() >= FAULTS);
        assertThat(eventsOf(Event.CommitSettled.class)).hasSize(FAULTS).allMatch(Event.CommitSettled::committed);
    }

    @Test
    void fiftyCommitsThatArriveLateCostNothing() throws Exception {
        expectContendedRollbacks();
        startLoad();
        // Spread thinly enough that no transaction meets more of them than it may be replayed.
        awaitAll(proxy.deliverLate(commitOf(LEDGER_WRITE).every(67), Duration.ofMillis(1500), FAULTS));

        assertClean();
    }

    private void startLoad() throws SQLException {
        DataSource pool = pool(url());
        try (Connection connection = pool.getConnection()) {
            listenTo(connection);
        }
        load = closeLater(new Load(op -> Bank.run(pool, op)));
        load.awaitProgress();
    }

    private static void awaitAll(Fault fault) {
        eventually(() -> fault.fired() == FAULTS);
    }

    private void assertClean() throws Exception {
        Audit audit = Bank.audit(load, this);
        assertThat(audit).as("errors: %s", load.failed()).isEqualTo(Audit.CLEAN);
        awaitEvent(Event.ConnectionLost.class);
    }
}
