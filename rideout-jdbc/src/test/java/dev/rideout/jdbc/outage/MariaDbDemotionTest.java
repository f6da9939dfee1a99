package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.text;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;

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
}
