package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.RequestMatcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import liquibase.Liquibase;
import liquibase.database.DatabaseFactory;
import liquibase.database.jvm.JdbcConnection;
import liquibase.exception.LiquibaseException;
import liquibase.resource.ClassLoaderResourceAccessor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each step of a change set leaves a row in a table without a key, so a step that runs twice shows. */
class LiquibaseTest extends OnEveryEngine {
    private static final String CHANGELOG = "db/changelog.xml";
    private static final RequestMatcher MID_CHANGE = RequestMatcher.running("'2b'");
    private static final RequestMatcher READS_LOCK =
            RequestMatcher.running("SELECT LOCKED").or(RequestMatcher.running("SELECT `LOCKED`"));

    @TempDir
    Path folder;

    private Path rivalLog;

    private static void updateByUrl(Stage stage) throws Exception {
        updateByUrl(stage.url(), stage.user, stage.password);
    }

    private static void updateByUrl(String url, String user, String password) throws Exception {
        try (var files = new ClassLoaderResourceAccessor();
                var liquibase = new Liquibase(
                        CHANGELOG,
                        files,
                        DatabaseFactory.getInstance().openDatabase(url, user, password, null, files))) {
            assertThat(liquibase.getDatabase().getShortName()).isIn("postgresql", "mariadb", "mysql");
            liquibase.update();
        }
    }

    private static void update(DataSource source) throws LiquibaseException, SQLException {
        try (var liquibase = new Liquibase(
                CHANGELOG, new ClassLoaderResourceAccessor(), new JdbcConnection(source.getConnection()))) {
            liquibase.update();
        }
    }

    private void assertEachChangeAppliedOnce() throws SQLException {
        assertThat(stage.column("SELECT name FROM step")).containsExactlyInAnyOrder("2a", "2b", "3");
        assertThat(stage.column("SELECT id FROM DATABASECHANGELOG")).containsExactlyInAnyOrder("1", "2", "3");
        assertThat(stage.column("SELECT id FROM DATABASECHANGELOGLOCK WHERE locked"))
                .isEmpty();
    }

    @Test
    void updatesAnEmptyDatabaseByUrlThroughARestart() throws Exception {
        Future<?> restart = stage.before(MID_CHANGE, stage::restart);

        updateByUrl(stage);

        restart.get(1, TimeUnit.MINUTES);
        assertEachChangeAppliedOnce();
        updateByUrl(stage);
        assertEachChangeAppliedOnce();
    }

    /** The replies are those to two change sets, to their records, and to the release of the lock. */
    @Test
    void updatesFromAPoolThroughLostCommitReplies() throws Exception {
        Fault changes = stage.proxy.dropReply(RequestMatcher.commitOf("INSERT INTO step"), 2);
        Fault records =
                stage.proxy.dropReply(RequestMatcher.commitOf("'sql").and(RequestMatcher.commitOf("MD5SUM")), 2);
        Fault release = stage.proxy.dropReply(RequestMatcher.commitOf("LOCKGRANTED = NULL"), 1);

        update(stage.pool());

        assertThat(List.of(changes.fired(), records.fired(), release.fired())).containsExactly(2, 2, 1);
        assertEachChangeAppliedOnce();
    }

    /** Its lock is a committed row, which no lost connection takes away. */
    @Test
    void keepsItsLockAndARivalOutWhenItsConnectionIsCut() throws Exception {
        try (Stage rival = stage.rival()) {
            Future<?> contending = rival.before(READS_LOCK, () -> {});
            Future<?> trespass = rival.before(RequestMatcher.running("INSERT INTO step"), () -> {});
            Process second = startRival(rival);
            try {
                // The cut comes first: on MariaDB, a statement that had waited for the rival would pass for one that
                // an administrator killed. It is the repeat that waits, for however long the rival takes to start.
                Future<?> cut = stage.before(
                        MID_CHANGE, () -> assertThat(stage.proxy.resetAll()).isPositive());
                var sent = new AtomicInteger();
                Future<?> repeat =
                        stage.before(request -> MID_CHANGE.matches(request) && sent.incrementAndGet() == 2, () -> {
                            second.getOutputStream().close();
                            Ordeal.until(() -> contending.isDone() || !second.isAlive());
                        });

                updateByUrl(stage.url() + "&rideout.stall-after=1h", stage.user, stage.password);

                cut.get(1, TimeUnit.MINUTES);
                repeat.get(1, TimeUnit.MINUTES);
                assertThat(second.waitFor(1, TimeUnit.MINUTES)).isTrue();
                assertThat(second.exitValue())
                        .as("%s", Files.readString(rivalLog))
                        .isZero();
            } finally {
                second.destroyForcibly();
            }
            assertThat(contending).isDone();
            assertThat(trespass).isNotDone();
            assertEachChangeAppliedOnce();
        }
    }

    /** Two runs in one JVM share Liquibase's idea of who has the lock, so the rival is a process. */
    private Process startRival(Stage rival) throws IOException {
        var command = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Dliquibase.changeLogLockPollRate=1",
                Rival.class.getName(),
                rival.url(),
                rival.user);
        command.environment().put("CLASSPATH", System.getProperty("java.class.path"));
        command.environment().put("RIVAL_PASSWORD", rival.password);
        rivalLog = folder.resolve("rival.log");
        return command.redirectErrorStream(true)
                .redirectOutput(rivalLog.toFile())
                .start();
    }

    /** Starts its update when its input is closed. */
    static final class Rival {
        private Rival() {}

        public static void main(String[] args) throws Exception {
            System.in.readAllBytes();
            updateByUrl(args[0], args[1], System.getenv("RIVAL_PASSWORD"));
        }
    }
}
