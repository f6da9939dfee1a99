package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.testkit.DatabaseServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** On MariaDB only the guard tells one database from another, so a guard that is missing proves nothing. */
class MariaDbIdentityTest extends OutageTest {
    @Override
    Vendor vendor() {
        return Vendors.MARIADB;
    }

    @Test
    void aGuardThatWasDroppedHereExcusesNoOtherServer() throws Exception {
        Connection connection = openTransaction();
        directly("DROP TABLE rideout_commit_guard, rideout_guard_format");

        redirectToAnotherServer();
        execute(admin(), "ALTER USER app IDENTIFIED BY '" + account.password() + "'");

        assertNothingIsReplayed(connection::commit);
    }

    @Test
    void aServerWithNoGuardIsNotTakenForTheSameDatabase() throws Exception {
        installGuard();
        account = newLimitedUser();
        Connection connection = openTransaction();

        redirectToAnotherServer();
        execute(
                admin(),
                vendor().createLimitedUser(account, DatabaseServer.DATABASE).toArray(String[]::new));
        loseConnections();

        assertNothingIsReplayed(() -> write(connection, 2));
    }

    @Test
    void aCopyOfTheTablesWithoutTheirRowsIsNotTakenForTheSameDatabase() throws Exception {
        Connection connection = openTransaction();

        redirectToAnotherServer();
        installGuard();
        emptyTheGuard();
        execute(admin(), "ALTER USER app IDENTIFIED BY '" + account.password() + "'");
        loseConnections();

        assertNothingIsReplayed(() -> write(connection, 2));
    }

    @Test
    void aWipeAndThenARestartCostNothing() throws Exception {
        Connection connection = connect();
        listenTo(connection);
        write(connection, 1);
        emptyTheGuard();

        server.stop();
        server.start();
        write(connection, 2);

        assertThat(ledger()).containsExactly(1L, 2L);
        awaitEvent(Event.Reconnected.class);
        assertThat(eventsOf(Event.Alert.class)).noneMatch(alert -> alert.kind() == Event.Alert.Kind.DATA_LOST);
    }

    private void emptyTheGuard() throws SQLException {
        directly("TRUNCATE rideout_commit_guard", "TRUNCATE rideout_guard_format");
    }

    @Test
    void aGuardThatIsLockedForAMomentIsNotTakenForNone() throws Exception {
        Connection connection = openTransaction("sessionVariables=lock_wait_timeout=0");
        Connection admin = admin();
        // To Rideout that makes it another server.
        execute(admin, "SET GLOBAL server_id = @@global.server_id + 1");
        closeLater(() -> execute(admin, "SET GLOBAL server_id = @@global.server_id - 1"));
        execute(admin, "LOCK TABLES rideout_guard_format WRITE");
        AtomicInteger looks = countRequests(running("swept_ms"));
        loseConnections();

        Future<String> next = inBackground(() -> stateOf(() -> write(connection, 2)));
        eventually(() -> looks.get() > 2 || next.isDone());
        execute(admin, "UNLOCK TABLES");

        assertThat(next.get()).isEqualTo(NO_ERROR);
        connection.commit();
        assertThat(ledger()).containsExactly(1L, 2L);
        assertThat(eventsOf(Event.Alert.class)).isEmpty();
    }

    private Connection openTransaction(String... settings) throws SQLException {
        Connection connection = begin(settings);
        listenTo(connection);
        write(connection, 1);
        return connection;
    }

    private void redirectToAnotherServer() throws SQLException {
        server = closeLater(vendor().launch());
        directly("CREATE TABLE ledger (op BIGINT)");
        proxy.redirect(server.port());
    }

    private void assertNothingIsReplayed(Sql.Call next) throws Exception {
        assertThat(stateOf(next)).isEqualTo(UNKNOWN_OUTCOME);

        assertThat(number(admin(), "SELECT count(*) FROM ledger")).isZero();
        eventually(() ->
                eventsOf(Event.Alert.class).stream().anyMatch(alert -> alert.kind() == Event.Alert.Kind.DATA_LOST));
    }
}
