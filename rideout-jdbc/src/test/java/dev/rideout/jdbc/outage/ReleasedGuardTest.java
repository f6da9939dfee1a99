package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.text;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.CommitGuard;
import dev.rideout.testkit.Fault;
import java.io.IOException;
import java.io.InputStream;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** A guard that the first release installed, from that release's own script, keeps working where it is. */
class ReleasedGuardTest {
    private static final String STORED = "0a1b2c3d-0000-4000-8000-000000000001";

    private static String script(String name) throws IOException {
        try (InputStream in = ReleasedGuardTest.class.getResourceAsStream("/released/" + name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    abstract static class OnAnyServer extends OutageTest {
        abstract String table(String name);

        void assertKeptAndUsed(String... settings) throws SQLException {
            String installation = text(admin(), "SELECT installation FROM " + table("guard_format"));
            execute(admin(), "UPDATE " + table("guard_format") + " SET swept_ms = 0");
            Connection connection = connect(settings);
            Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE), 1);

            write(connection, 1);

            assertThat(fault.fired()).isOne();
            assertThat(ledger()).containsExactly(1L);
            Connection admin = admin();
            eventually(() -> number(admin, "SELECT swept_ms FROM " + table("guard_format")) > 0);
            assertThat(number(admin, "SELECT count(*) FROM " + table("commit_guard")))
                    .isEqualTo(2);
            assertThat(CommitGuard.outcome(direct(), installation + "." + STORED + ".2." + System.currentTimeMillis()))
                    .isEqualTo(CommitGuard.Outcome.COMMITTED);
            assertThat(text(admin, "SELECT concat(version, installation) FROM " + table("guard_format")))
                    .isEqualTo("1" + installation);
        }
    }

    @Nested
    class OnPostgres extends OnAnyServer {
        private static final String HAS_BATCHES = "SELECT count(*) FROM pg_proc WHERE proname = 'sweep_batch'";

        @Override
        Vendor vendor() {
            return Vendors.POSTGRESQL;
        }

        @Override
        String table(String name) {
            return "rideout." + name;
        }

        @BeforeEach
        void installAsReleased() throws Exception {
            useFreshDatabase();
            directly(
                    script("guard-postgresql.sql"),
                    "SELECT rideout.mark('" + STORED + "', n, " + System.currentTimeMillis()
                            + ", true) FROM generate_series(1, 2) n");
        }

        @Test
        void itsOwnerAddsTheFunctionThatSweepsInBatches() throws Exception {
            assertKeptAndUsed();

            assertThat(number(admin(), HAS_BATCHES)).isOne();
        }

        @Test
        void aLoginThatRunsNoDdlSweepsItAsItIs() throws Exception {
            assertKeptAndUsed("rideout.guard=existing");

            assertThat(number(admin(), HAS_BATCHES)).isZero();
        }

        @Test
        void itGetsOverBeingEmptied() throws Exception {
            directly("TRUNCATE rideout.commit_guard, rideout.guard_format, rideout.counter_epoch");
            Fault fault = proxy.dropRequest(commitOf(LEDGER_WRITE), 1);

            write(connect(), 1);

            assertThat(fault.fired()).isOne();
            assertThat(ledger()).containsExactly(1L);
        }
    }

    @Nested
    class OnMariaDb extends OnAnyServer {
        @Override
        Vendor vendor() {
            return Vendors.MARIADB;
        }

        @Override
        String table(String name) {
            return "rideout.rideout_" + name;
        }

        @Test
        void oneInADatabaseOfItsOwnStaysThere() throws Exception {
            useFreshDatabase();
            Connection admin = admin();
            closeLater(() -> execute(admin, "DROP DATABASE rideout", "REVOKE ALL ON rideout.* FROM app"));
            execute(admin, script("guard-mariadb.sql").strip().split(";"));
            execute(
                    admin,
                    "GRANT SELECT, INSERT, UPDATE, DELETE ON rideout.* TO app",
                    "INSERT INTO " + table("commit_guard") + " SELECT X'" + STORED.replace("-", "") + "', seq, "
                            + System.currentTimeMillis() + ", TRUE, 0 FROM seq_1_to_2");

            assertKeptAndUsed();

            assertThat(number(
                            admin,
                            "SELECT count(*) FROM information_schema.tables WHERE table_schema = DATABASE()"
                                    + " AND table_name LIKE 'rideout%'"))
                    .isZero();
        }
    }
}
