package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.testkit.Fault;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

/** The control for {@link LoadTest}: without Rideout the same load and faults do harm, and the audit finds it. */
class AuditTest extends OutageTest {
    private static final int FAULTS = 50;

    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @Test
    void theAuditCatchesABlindRetryOnThePlainDriver() throws Exception {
        HikariDataSource pool = pool(plainUrl());
        Load load = closeLater(new Load(op -> retryBlindly(pool, op)));
        dropReplies();

        assertThat(Bank.audit(load, this)).isEqualTo(new Audit(0, 0, FAULTS, 0));
    }

    @Test
    void theAuditCatchesThePlainDriversFalseFailuresAndALostWrite() throws Exception {
        HikariDataSource pool = pool(plainUrl());
        Load load = closeLater(new Load(op -> Bank.run(pool, op)));
        load.awaitProgress();
        long victim =
                load.acknowledged().stream().filter(op -> op % 3 == 1).findAny().orElseThrow();
        directly("DELETE FROM ledger WHERE op = " + victim);
        dropReplies();

        Audit audit = Bank.audit(load, this);
        assertThat(audit).isEqualTo(new Audit(audit.errors(), 1, 0, FAULTS));
    }

    private void dropReplies() {
        Fault fault = proxy.dropReply(
                commitOf(Bank.TRANSFER).or(running(Bank.LONE_WRITE)).every(7), FAULTS);
        eventually(() -> fault.fired() == FAULTS);
    }

    private static void retryBlindly(HikariDataSource pool, long op) throws SQLException {
        for (int attempt = 1; ; attempt++) {
            try {
                Bank.run(pool, op);
                return;
            } catch (SQLException e) {
                if (attempt == FAULTS) {
                    throw e;
                }
            }
        }
    }
}
