package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.failure;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.text;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.CommitGuard;
import java.sql.Connection;
import org.junit.jupiter.api.Test;

/** The server itself lets a privileged user write although it is read-only. */
class MariaDbDemotionTest extends OutageTest {
    @Override
    Vendor vendor() {
        return Vendors.MARIADB;
    }

    @Test
    void aPrivilegedUserCommitsNothingOnADemotedPrimary() throws Exception {
        useFreshDatabase();
        account = server.admin();
        Connection connection =
                connect("rideout.deadline=2s", "rideout.guard-schema=" + text(direct(), "SELECT DATABASE()"));
        write(connection, 1);
        Connection admin = admin();
        closeLater(() -> execute(admin, "SET GLOBAL read_only = 0"));
        execute(admin, "SET GLOBAL read_only = 1");

        assertThat(stateOf(() -> write(connection, 2))).isEqualTo(UNAVAILABLE);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aPrivilegedUserGetsNoOutcomeFromAServerThatMayBeAReplica() throws Exception {
        Connection connection = connect("rideout.deadline=300ms");
        proxy.dropRequest(thenRefuse(commitOf(LEDGER_WRITE)), 1);
        String id = outcomeId(failure(() -> write(connection, 1)));
        Connection admin = admin();
        closeLater(() -> execute(admin, "SET GLOBAL read_only = 0"));
        execute(admin, "SET GLOBAL read_only = 1");

        assertThat(failure(() -> CommitGuard.outcome(admin, id)).getMessage()).contains("Ask its primary");

        execute(admin, "SET GLOBAL read_only = 0");
        assertThat(CommitGuard.outcome(admin, id)).isEqualTo(CommitGuard.Outcome.NOT_COMMITTED);
        assertThat(ledger()).isEmpty();
    }
}
