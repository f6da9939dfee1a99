package dev.rideout.testkit.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs a user's test class, to see what the extension makes of its tests. */
class BreakableDatabaseTest {
    private static final List<DatabaseServer> LAUNCHED = new CopyOnWriteArrayList<>();

    @Test
    void eachTestGetsAMendedDatabaseAndThoseWhoseFaultStruckNothingFail() {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();

        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(selectClass(UsersSuite.class))
                                .build(),
                        listener);

        TestExecutionSummary summary = listener.getSummary();
        assertThat(summary.getFailures())
                .extracting(failure -> failure.getException().getMessage())
                .singleElement()
                .asString()
                .contains("no connection to reset", "no transaction that ran 'DELETE'", "nothing used");
        assertThat(summary.getTestsSucceededCount()).isEqualTo(4);
        assertThat(LAUNCHED).singleElement().matches(server -> !server.isRunning());
    }

    @Test
    void aUrlWithNoSingleServerIsRefusedWithoutBeingShown() {
        assertThatThrownBy(BreakableDatabase.at(() -> "jdbc:h2:mem:shop;PASSWORD=hunter2")::url)
                .hasMessageContaining("one TCP server")
                .message()
                .doesNotContain("hunter2");
    }

    @TestMethodOrder(MethodOrderer.OrderAnnotation.class)
    static class UsersSuite {
        @RegisterExtension
        static final BreakableDatabase database = BreakableDatabase.launching(() -> {
            LAUNCHED.add(PostgresServer.launch());
            return LAUNCHED.get(LAUNCHED.size() - 1);
        });

        private static Connection connect(BreakableDatabase through) throws SQLException {
            Account user = database.server().user();
            return DriverManager.getConnection(through.vendorUrl(), user.name(), user.password());
        }

        @Test
        @Order(1)
        void neverUsesTheDatabase() {
            database.resetConnections();
            database.loseCommitReply("DELETE");
            database.cutOff(Duration.ofHours(1));
        }

        @Test
        @Order(2)
        void endsWhileTheServerIsDown() throws SQLException {
            try (Connection connection = connect(database)) {
                database.crash(Duration.ofHours(1));
                assertThat(connection.isValid(0)).isFalse();
                assertThat(database.server().isRunning()).isFalse();
            }
        }

        @Test
        @Order(3)
        void outlastsAnOutageWhoseEndLeavesOtherFaultsArmed() throws SQLException {
            database.loseCommitReply("CREATE TABLE");
            database.cutOff(Duration.ofMillis(50));
            try (Connection connection = await().ignoreExceptions().until(() -> connect(database), made -> true)) {
                connection.setAutoCommit(false);
                connection.createStatement().execute("CREATE TABLE orders (id INT)");
                assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
            }
        }

        @Nested
        class WithAServerOfItsOwn {
            @RegisterExtension
            final BreakableDatabase own =
                    BreakableDatabase.at(() -> database.server().url());

            @Test
            void isCutOffButNeverKilled() throws SQLException {
                own.cutOff(Duration.ofHours(1));
                assertThatThrownBy(() -> connect(own)).isInstanceOf(SQLException.class);
                assertThatThrownBy(() -> own.crash(Duration.ZERO)).hasMessageContaining("private server");
                own.endOutage();
                connect(own).close();
            }
        }

        @Nested
        class AfterANestedClass {
            @Test
            void stillHasTheServer() throws SQLException {
                connect(database).close();
            }
        }
    }
}
