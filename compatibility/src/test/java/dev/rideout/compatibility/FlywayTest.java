package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.RequestMatcher;
import java.sql.SQLException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.flywaydb.database.postgresql.PostgreSQLConfigurationExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each step of a migration leaves a row in a table without a key, so a step that runs twice shows. */
class FlywayTest extends OnEveryEngine {
    private static final RequestMatcher MID_MIGRATION = RequestMatcher.running("'2b'");

    private static FluentConfiguration byUrl(Stage stage) {
        return Flyway.configure().dataSource(stage.url(), stage.user, stage.password);
    }

    private static FluentConfiguration withSessionLock(FluentConfiguration flyway) {
        // docs:begin flyway-session-lock
        flyway.getConfigurationExtension(PostgreSQLConfigurationExtension.class).setTransactionalLock(false);
        // docs:end
        return flyway;
    }

    private void assertEachMigrationAppliedOnce() throws SQLException {
        assertThat(stage.column("SELECT name FROM step")).containsExactlyInAnyOrder("2a", "2b", "3");
        assertThat(stage.column("SELECT CONCAT(type, version) FROM flyway_schema_history WHERE success"))
                .containsExactlyInAnyOrder("SQL1", "SQL2", "SQL3");
        assertThat(stage.column("SELECT version FROM flyway_schema_history WHERE NOT success"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"false, false", "false, true", "true, false", "true, true"})
    void migratesAnEmptyDatabaseFromItsFirstVersion(boolean pooled, boolean baselineOnMigrate) throws Exception {
        Flyway flyway = (pooled ? Flyway.configure().dataSource(stage.pool()) : byUrl(stage))
                .baselineOnMigrate(baselineOnMigrate)
                .load();

        assertThat(flyway.migrate().migrationsExecuted).isEqualTo(3);
        assertThat(flyway.migrate().migrationsExecuted).isZero();
        assertEachMigrationAppliedOnce();
    }

    /** On MariaDB a clean drops the commit guard too, which must not come back before the history does. */
    @Test
    void startsFromTheFirstVersionAgainAfterAClean() throws Exception {
        Flyway flyway = Flyway.configure()
                .dataSource(stage.pool())
                .cleanDisabled(false)
                .baselineOnMigrate(true)
                .load();
        flyway.migrate();

        flyway.clean();

        assertThat(flyway.migrate().migrationsExecuted).isEqualTo(3);
        assertEachMigrationAppliedOnce();
    }

    @Test
    void ridesOutARestartWhileItHoldsNoLock() throws Exception {
        Future<?> restart = stage.before(RequestMatcher.running("flyway_schema_history"), stage::restart);

        byUrl(stage).load().migrate();

        restart.get(1, TimeUnit.MINUTES);
        assertEachMigrationAppliedOnce();
    }

    @Test
    void lostCommitRepliesApplyNothingTwice() throws Exception {
        Flyway flyway = byUrl(stage).load();
        Fault lost = stage.proxy.dropReply(RequestMatcher.commitOf("INSERT INTO step"), 2);

        if (engine != Engine.POSTGRESQL) {
            // The connection that migrates also holds the lock, so each loss ends a run.
            assertThatThrownBy(flyway::migrate).isInstanceOf(FlywayException.class);
            assertThatThrownBy(flyway::migrate).isInstanceOf(FlywayException.class);
        }
        flyway.migrate();

        assertThat(lost.fired()).isEqualTo(2);
        assertEachMigrationAppliedOnce();
    }

    /** By default on PostgreSQL the history's row is by now on the lock's connection, where the restart undoes it. */
    @Test
    void aRestartAtAMigrationsCommitStopsItAndTheNextRunAppliesItOnce() throws Exception {
        Flyway flyway = byUrl(stage).load();
        Future<?> restart = stage.before(RequestMatcher.commitOf("'2b'"), stage::restart);

        assertThatThrownBy(flyway::migrate).isInstanceOf(FlywayException.class);

        restart.get(1, TimeUnit.MINUTES);
        assertThat(stage.column("SELECT name FROM step")).isEmpty();
        flyway.migrate();
        assertEachMigrationAppliedOnce();
    }

    /** With the default lock, PostgreSQL's history is written on another connection, and this would part the two. */
    @Test
    void withASessionLockAMigrationAndItsRecordStandOrFallTogether() throws Exception {
        Flyway flyway = withSessionLock(byUrl(stage)).load();
        RequestMatcher record = RequestMatcher.commitOf("installed_by").and(RequestMatcher.commitOf("'2b'"));
        Fault lost = stage.proxy.dropRequest(record, 1);

        assertThatThrownBy(flyway::migrate).isInstanceOf(FlywayException.class);
        flyway.migrate();

        assertThat(lost.fired()).isOne();
        assertEachMigrationAppliedOnce();
    }

    @Test
    void neverGoesOnAfterLosingItsLock() throws Exception {
        loseLockToARival(byUrl(stage));
    }

    @Test
    void norWithAPoolAndASessionLock() throws Exception {
        loseLockToARival(withSessionLock(Flyway.configure().dataSource(stage.pool())));
    }

    private void loseLockToARival(FluentConfiguration first) throws Exception {
        try (Stage rival = stage.rival()) {
            Future<?> contending = rival.before(
                    RequestMatcher.running("pg_try_advisory").or(RequestMatcher.running("GET_LOCK")), () -> {});
            var second = new FutureTask<>(() -> byUrl(rival).load().migrate().migrationsExecuted);
            Future<?> cut = stage.before(MID_MIGRATION, () -> {
                new Thread(second).start();
                Ordeal.until(contending::isDone);
                cutTheLocksConnection();
                Ordeal.until(second::isDone);
            });

            assertThatThrownBy(first.load()::migrate).isInstanceOf(FlywayException.class);

            cut.get(1, TimeUnit.MINUTES);
            assertThat(second.get()).isEqualTo(2);
            assertEachMigrationAppliedOnce();
        }
    }

    private void cutTheLocksConnection() {
        if (engine == Engine.POSTGRESQL) {
            stage.execute("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted");
        } else {
            assertThat(stage.proxy.resetAll()).isPositive();
        }
    }
}
