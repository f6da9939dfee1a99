package dev.rideout.jdbc.dialect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.jdbc.Fixtures;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** Each driver against each kind of server. */
class MariaDbGuardTest {
    abstract static class OwnDatabase extends GuardConformance {
        @Override
        String table(String name) {
            return "rideout_" + name;
        }

        @Test
        void aSweepHoldsUpNoCommitAndWaitsForNone() throws SQLException {
            UUID id = UUID.randomUUID();
            commitWork(ticket(id, 1, Duration.ZERO));
            commitWork(ticket(id, 2, Duration.ZERO));
            Queries.execute(connection, "SET innodb_lock_wait_timeout = 0");
            try (Connection slow = connect()) {
                slow.setAutoCommit(false);
                Queries.execute(
                        slow,
                        "INSERT INTO rideout_commit_guard VALUES (UNHEX(?), 3, ?, TRUE, 0)",
                        id.toString().replace("-", ""),
                        System.currentTimeMillis());

                guard.sweep(connection);
            }

            assertThat(count("rideout_commit_guard")).isOne();
        }

        @Test
        void aGuardWhoseMarkersWereDroppedVouchesForNoEarlierCommit() throws SQLException {
            Ticket ticket = ticket();
            commitWork(ticket);
            Queries.execute(connection, "DROP TABLE rideout_commit_guard");
            assertThat(guard.find(connection)).isNull();

            guard.install(connection);

            assertThat(guard.fence(connection, ticket)).isEqualTo(Guard.Verdict.FORGOTTEN);
        }
    }

    abstract static class WithDeadline extends OwnDatabase {
        @Test
        void theDeadlineIsOnAClockThatTheSessionCannotSet() throws SQLException {
            try (Connection worker = connect();
                    PreparedStatement commit = worker.prepareStatement(guard.commitSql())) {
                worker.setAutoCommit(false);
                Queries.execute(worker, "SET timestamp = UNIX_TIMESTAMP() + 86400, time_zone = '-11:00'");
                assertThat(guard.commit(commit, ticket(), true)).isEqualTo(Guard.Receipt.MARKED);

                Queries.execute(worker, "SET timestamp = 1000");
                Ticket late = ticket(UUID.randomUUID(), 1, Guard.COMMIT_WINDOW.plusMinutes(1));
                assertThatThrownBy(() -> guard.commit(commit, late, true))
                        .isInstanceOfSatisfying(
                                SQLException.class,
                                e -> assertThat(guard.isOwnFailure(e)).isTrue());
            }
        }
    }

    @Nested
    class MariaDbDriverOnMariaDb extends WithDeadline {
        @Override
        DatabaseServer launch() {
            return MariaDbServer.launch();
        }
    }

    @Nested
    class MysqlDriverOnMariaDb extends WithDeadline {
        @Override
        DatabaseServer launch() {
            return MariaDbServer.launchForMysqlDriver(Map.of());
        }
    }

    @Nested
    class MariaDbDriverOnMysql extends OwnDatabase {
        @Override
        DatabaseServer launch() {
            return MariaDbServer.launch(Fixtures.POSING_AS_MYSQL);
        }
    }

    @Nested
    class MysqlDriverOnMysqlThatLogsStatements extends OwnDatabase {
        @Override
        DatabaseServer launch() {
            Map<String, String> settings = new HashMap<>(Fixtures.POSING_AS_MYSQL);
            settings.putAll(Map.of("log_bin", "binlog", "binlog_format", "STATEMENT"));
            return MariaDbServer.launchForMysqlDriver(settings);
        }
    }
}
