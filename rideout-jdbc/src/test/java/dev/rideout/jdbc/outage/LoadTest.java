package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.Event;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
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

    @Test
    void theAuditCatchesABlindRetryOnThePlainDriver() throws Exception {
        expectContendedRollbacks();
        HikariDataSource pool = pool(plainUrl());
        load = closeLater(new Load(op -> retryBlindly(pool, op)));
        awaitAll(dropPlainReplies());

        assertThat(audit()).isEqualTo(new Audit(0, 0, FAULTS, 0));
    }

    @Test
    void theAuditCatchesThePlainDriversFalseFailuresAndALostWrite() throws Exception {
        expectContendedRollbacks();
        HikariDataSource pool = pool(plainUrl());
        load = closeLater(new Load(op -> runPlain(pool, op)));
        load.awaitProgress();
        long victim =
                load.acknowledged().stream().filter(op -> op % 3 == 1).findAny().orElseThrow();
        directly("DELETE FROM ledger WHERE op = " + victim);
        awaitAll(dropPlainReplies());

        Audit audit = audit();
        assertThat(audit).isEqualTo(new Audit(audit.errors(), 1, 0, FAULTS));
    }

    private Fault dropPlainReplies() {
        return proxy.dropReply(
                commitOf(Bank.TRANSFER).or(running(Bank.LONE_WRITE)).every(7), FAULTS);
    }

    /** HikariCP doesn't know H2's code for a broken connection, and under load would hand it out for ever. */
    private static void runPlain(HikariDataSource pool, long op) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            try {
                Bank.run(connection, op);
            } catch (SQLException e) {
                pool.evictConnection(connection);
                throw e;
            }
        }
    }

    private static void retryBlindly(HikariDataSource pool, long op) throws SQLException {
        for (int attempt = 1; ; attempt++) {
            try {
                runPlain(pool, op);
                return;
            } catch (SQLException e) {
                if (attempt == FAULTS) {
                    throw e;
                }
            }
        }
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
        Audit audit = audit();
        assertThat(audit).as("errors: %s", load.failed()).isEqualTo(Audit.CLEAN);
        awaitEvent(Event.ConnectionLost.class);
    }

    private Audit audit() throws Exception {
        load.finish();
        assertThat(Bank.unbalancedAccounts(direct())).as("unbalanced accounts").isZero();
        Set<Long> writes = load.acknowledged().stream().filter(Bank::isWrite).collect(Collectors.toSet());
        return Audit.of(writes, load.failed().keySet(), ledger());
    }
}
