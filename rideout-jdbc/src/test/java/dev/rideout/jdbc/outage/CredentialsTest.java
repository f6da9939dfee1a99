package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.jdbc.Credentials;
import dev.rideout.jdbc.Database;
import dev.rideout.testkit.Account;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The password changes while connections are open. */
class CredentialsTest extends ConformanceTest {
    private static final String SOON = "rideout.stall-after=500ms";

    private final ServerAdmin administrator = new ServerAdmin(this);

    static List<Vendor> vendors() {
        return ServerAdmin.vendors();
    }

    @BeforeEach
    void createUser() throws SQLException {
        account = administrator.newUser();
    }

    private Connection logIn(boolean inUrl) throws SQLException {
        return inUrl
                ? closeLater(DriverManager.getConnection(
                        url(SOON, "user=" + account.name(), "password=" + account.password())))
                : connect(SOON);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anOldConnectionRidesOutEachFaultWithTheNewestPassword(boolean inUrl) throws Exception {
        Connection old = logIn(inUrl);
        listenTo(old);
        old.setAutoCommit(false);
        Account first = account;
        account = administrator.changePassword(account, "second");
        logIn(inUrl).close();
        for (Account wrong : List.of(first, new Account(first.name(), "wrong"))) {
            account = wrong;
            assertThat(stateOf(() -> logIn(inUrl))).startsWith("28");
        }

        write(old, 1);
        loseConnections();
        Fault lost = proxy.dropReply(commitOf(LEDGER_WRITE), 1);
        old.commit();
        write(old, 2);
        assertThat(proxy.silenceExisting()).isPositive();
        write(old, 3);
        beginOutage();
        Future<String> commit = inBackground(() -> stateOf(old::commit));
        awaitEvent(Event.ProbeFailed.class);
        assertThat(stateOf(() -> logIn(inUrl)))
                .as("a wrong password in an outage")
                .isNotEqualTo(NO_ERROR);
        proxy.heal();

        assertThat(commit.get()).isEqualTo(NO_ERROR);
        assertThat(lost.fired()).isOne();
        assertThat(ledger()).containsExactly(1L, 2L, 3L);
    }

    @Test
    void aPasswordThatChangesDuringAnOutageIsUsedAfterIt() throws Exception {
        Connection old = connect();
        listenTo(old);
        beginOutage();
        Future<String> waiting = inBackground(() -> stateOf(() -> write(old, 1)));
        awaitEvent(Event.ProbeFailed.class);
        account = administrator.changePassword(account, "second");
        assertThat(stateOf(this::connect)).isNotEqualTo(NO_ERROR);
        proxy.heal();

        assertThat(waiting.get()).isEqualTo(NO_ERROR);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aWholePoolThatIsResetTriesARefusedLoginOnce() throws Exception {
        List<Connection> pool = List.of(begin(), begin(), begin(), begin());
        administrator.changePassword(account, "unknown");
        int perLogin = connectionsPerRefusal();
        int before = proxy.accepted();
        loseConnections();

        List<Future<String>> calls = pool.stream()
                .map(connection -> inBackground(() -> stateOf(() -> write(connection, 1))))
                .toList();

        for (Future<String> call : calls) {
            assertThat(call.get()).startsWith("28");
        }
        assertThat(proxy.accepted() - before).isEqualTo(perLogin);
        assertThat(ledger()).isEmpty();
    }

    @Test
    void aSlowQueryGoesOnAndItsInquiriesTryARefusedLoginOnce() throws Exception {
        Connection connection = connect(SOON);
        administrator.changePassword(account, "unknown");
        int perLogin = connectionsPerRefusal();
        int before = proxy.accepted();

        execute(connection, vendor.sleep(2));

        assertThat(proxy.accepted() - before).isEqualTo(perLogin);
    }

    private int connectionsPerRefusal() throws Exception {
        int before = proxy.accepted();
        assertThat(stateOf(() -> open(plainUrl()))).startsWith("28");
        return proxy.accepted() - before;
    }

    @Test
    void aDatabaseAsksItsSupplierAndOutlivesItsFailure() throws Exception {
        AtomicReference<Account> secret = new AtomicReference<>(account);
        Database db = closeLater(Database.builder(url("password=stale"))
                .credentials(
                        () -> new Credentials(secret.get().name(), secret.get().password()))
                .poolSize(1)
                .open());
        Account anotherUser = administrator.newUser();

        try (Connection connection = db.dataSource().getConnection()) {
            connection.setAutoCommit(false);
            write(connection, 1);
            secret.set(administrator.changePassword(account, "second"));
            loseConnections();
            write(connection, 2);
            administrator.changePassword(account, "revoked");
            secret.set(anotherUser);
            loseConnections();
            write(connection, 3);
            secret.set(null);
            loseConnections();
            connection.commit();
        }

        assertThat(ledger()).containsExactly(1L, 2L, 3L);
    }
}
