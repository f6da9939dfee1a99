package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.failure;
import static dev.rideout.jdbc.outage.Sql.insertSql;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.text;
import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commitOf;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.testkit.Account;
import dev.rideout.testkit.Fault;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/** The commit guard among PostgreSQL's roles, notifications, constraints and procedures. */
class PostgresGuardTest extends OutageTest {
    private static final String BARE_MARKER = "INSERT INTO rideout.commit_guard";

    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @ParameterizedTest
    @ValueSource(strings = {"SET LOCAL ROLE %s", "SELECT set_config('role', concat('%s'), true)"})
    void theGuardWorksUnderAnotherRole(String change) throws Exception {
        Account role = newLimitedUser();
        execute(admin(), "GRANT " + role.name() + " TO " + account.name());
        Connection connection = begin();
        AtomicInteger inserts = countRequests(running(BARE_MARKER));
        execute(connection, change.replace("%s", role.name()));
        write(connection, 1);

        commitWithLostReply(connection);

        assertThat(text(connection, "SELECT current_user")).isEqualTo(account.name());
        assertThat(inserts).hasValue(0);
    }

    @Test
    void aTriggerThatChangesTheRoleCostsOneReplayAndNoError() throws Exception {
        useFreshDatabase();
        installGuard();
        Account role = newLimitedUser();
        execute(admin(), "GRANT " + role.name() + " TO " + account.name());
        directly(
                "CREATE FUNCTION demote() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN SET LOCAL ROLE " + role.name()
                        + "; RETURN NULL; END $$",
                "CREATE TRIGGER demote AFTER INSERT ON ledger EXECUTE FUNCTION demote()");
        Connection connection = begin();
        AtomicInteger inserts = countRequests(running(BARE_MARKER));

        for (long op = 1; op <= 2; op++) {
            write(connection, op);
            connection.commit();
        }

        assertThat(inserts).hasValue(1);
        assertThat(ledger()).containsExactly(1L, 2L);
    }

    @Test
    void aUserWithoutRightsOnTheTableCommitsThroughTheFunction() throws Exception {
        installGuard();
        account = newLimitedUser();
        Connection connection = begin();
        AtomicInteger inserts = countRequests(running(BARE_MARKER));
        write(connection, 1);

        commitWithLostReply(connection);

        assertThat(inserts).hasValue(0);
    }

    @Test
    void theGuardWorksWithAnEmptySearchPath() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        execute(connection, "SET search_path = ''");

        commitWithLostReply(connection);
    }

    @Test
    void anotherRoleCannotListTheIds() throws Exception {
        write(connect(), 1);
        account = newLimitedUser();

        assertThat(stateOf(() -> text(open(plainUrl()), "SELECT * FROM rideout.commit_guard")))
                .isEqualTo("42501");
    }

    @Test
    @Tag(DECISION)
    void aWriteBeforeSetTransactionReadOnlyIsGuarded() throws Exception {
        Connection connection = begin();
        write(connection, 1);
        execute(connection, "SET TRANSACTION READ ONLY");

        commitWithLostReply(connection);
    }

    @Test
    @Tag(DECISION)
    void aReadOnlyTransactionCommitsThroughALostReply() throws Exception {
        Connection connection = begin();
        connection.setReadOnly(true);
        balance(connection, 0);
        Fault fault = proxy.dropReply(commitOf("SELECT balance"), 1);

        connection.commit();

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(stateOf(() -> write(connection, 1))).as("still read-only").isEqualTo("25006");
    }

    @ParameterizedTest
    @ValueSource(strings = {"NOTIFY news, 'once'", "SELECT pg_notify('news', 'once')"})
    void aNotificationHasNoTransactionIdAndIsSentOnce(String notify) throws Exception {
        Connection listener = listener();
        Connection connection = begin();
        execute(connection, notify);
        Fault fault = proxy.dropReply(commitOf(notify), 1);

        connection.commit();

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(heardBy(listener)).containsExactly("once");
    }

    @Test
    @Tag(DECISION)
    void aNotificationFromAReadOnlyTransactionIsNeverSentTwice() throws Exception {
        Connection listener = listener();
        Connection connection = begin();
        connection.setReadOnly(true);
        execute(connection, "SELECT pg_notify('news', 'once')");
        Fault fault = proxy.dropReply(commitOf("pg_notify"), 1);

        assertThat(stateOf(connection::commit)).isIn(NO_ERROR, UNKNOWN_OUTCOME);

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(heardBy(listener)).containsExactly("once");
    }

    @Test
    @Tag(DECISION)
    void committingAnAbortedTransactionDoesWhatThePlainDriverDoes() throws Exception {
        List<String> states = new ArrayList<>();
        for (Connection connection : List.of(direct(), connect())) {
            connection.setAutoCommit(false);
            write(connection, 1);
            assertThat(stateOf(() -> execute(connection, "SELECT 1 / 0"))).isEqualTo("22012");
            states.add(stateOf(connection::commit));
            write(connection, 2);
            connection.commit();
        }

        assertThat(states.get(1)).isEqualTo(states.get(0));
        assertThat(ledger()).containsExactly(2L, 2L);
    }

    @Test
    @Tag(DECISION)
    void aDeferredConstraintFailsTheCommitWithItsOwnError() throws Exception {
        Connection connection = withDeferredDuplicate();

        SQLException failure = failure(connection::commit);

        assertThat(failure.getSQLState()).isEqualTo("23505");
        assertThat(failure.getMessage()).contains("one_per_op");
        write(connection, 2);
        connection.commit();
        assertThat(ledger()).containsExactly(2L);
    }

    @Test
    @Tag(DECISION)
    void aCommitThatFailedUnheardIsNotTakenForASuccess() throws Exception {
        Connection connection = withDeferredDuplicate();
        Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE), 1);

        assertThat(stateOf(connection::commit)).isEqualTo("23505");

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(ledger()).isEmpty();
    }

    @Test
    void clientAndServerAgreeOnAutocommitWhenItsCommitFails() throws Exception {
        Connection connection = withDeferredDuplicate();

        assertThat(stateOf(() -> connection.setAutoCommit(true))).isEqualTo("23505");

        write(connection, 2);
        assertThat(ledger()).hasSize(connection.getAutoCommit() ? 1 : 0);
    }

    @Test
    void theFenceWaitsForACommitThatIsUnderWay() throws Exception {
        useFreshDatabase();
        vendor().forbidEndingSessions(admin());
        directly(
                "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS"
                        + " 'BEGIN PERFORM 1 FROM account WHERE id = 0 FOR UPDATE; RETURN NULL; END'",
                "CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON ledger INITIALLY DEFERRED"
                        + " FOR EACH ROW EXECUTE FUNCTION stall()");
        Connection holder = direct();
        holder.setAutoCommit(false);
        execute(holder, "UPDATE account SET balance = 1 WHERE id = 0");
        Connection connection = begin();
        listenTo(connection);
        write(connection, 1);
        Future<String> commit = inBackground(() -> stateOf(connection::commit));
        awaitLockWaiters(1);

        loseConnections();
        awaitLockWaiters(2);
        holder.commit();

        assertThat(commit.get()).isEqualTo(NO_ERROR);
        assertThat(awaitEvent(Event.CommitSettled.class).committed()).isTrue();
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void theJanitorKeepsTheFenceOfACommitThatIsStillOnItsWay() throws Exception {
        useFreshDatabase();
        vendor().forbidEndingSessions(admin());
        Connection connection = connect();
        Fault fault = proxy.deliverLate(commitOf(LEDGER_WRITE), Duration.ofSeconds(1), 1);
        write(connection, 1);
        write(connection, 2);

        directly("SELECT rideout.sweep()");
        eventually(() -> fault.fired() == 1);

        assertThat(text(admin(), "SELECT array_agg(committed ORDER BY seq) FROM rideout.commit_guard"))
                .isEqualTo("{f,t}");
        assertThat(ledger()).containsExactly(1L, 2L);
    }

    @Test
    @Tag(DECISION)
    void aMarkerRefusesACommitSoLateThatItsFenceMayBeGone() throws Exception {
        write(connect(), 1);
        Connection late = direct();
        late.setAutoCommit(false);
        write(late, 2);
        long aDayAgo = System.currentTimeMillis() - Duration.ofDays(1).toMillis();

        SQLException refusal = failure(
                () -> execute(late, "SELECT rideout.mark(gen_random_uuid(), 1, " + aDayAgo + ", true); COMMIT"));

        assertThat(refusal.getMessage()).contains("too late");
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void markersCauseNoSerializationFailures() throws Exception {
        List<Connection> connections = List.of(begin(), begin(), begin());
        for (Connection connection : connections) {
            connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        }
        for (int round = 0; round < 5; round++) {
            for (Connection connection : connections) {
                write(connection, round);
            }
            proxy.dropReply(commitOf(LEDGER_WRITE), 1);
            for (Connection connection : connections) {
                connection.commit();
            }
        }

        assertThat(proxy.fired()).isEqualTo(5);
        assertThat(ledger()).hasSize(15);
    }

    @Test
    void anAutocommitWriteWithAFetchSizeReturnsAllItsRows() throws Exception {
        Statement statement = connect().createStatement();
        statement.setFetchSize(10);
        Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE), 1);
        int count = 0;

        try (ResultSet rows = statement.executeQuery("INSERT INTO ledger (op) SELECT id FROM account RETURNING op")) {
            while (rows.next()) {
                count++;
            }
        }

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(count).isEqualTo(ACCOUNTS);
        assertThat(ledger()).hasSize(ACCOUNTS);
    }

    @Test
    void statementsThatAllowNoTransactionRunInAutocommit() throws Exception {
        createCommittingProcedure();

        execute(
                connect(),
                "VACUUM account",
                "CREATE INDEX CONCURRENTLY by_balance ON account (balance)",
                "CALL write_and_commit()",
                "DO 'BEGIN " + insertSql(2) + "; COMMIT; END'");

        assertThat(number(direct(), "SELECT count(*) FROM pg_indexes WHERE indexname = 'by_balance'"))
                .isEqualTo(1);
        assertThat(ledger()).containsExactly(1L, 2L);
    }

    @Test
    @Tag(DECISION)
    void aProcedureThatMayHaveCommittedGives08007() throws Exception {
        createCommittingProcedure();
        Connection connection = connect();
        Fault fault = proxy.dropReply(running("CALL write_and_commit"), 1);

        assertThat(stateOf(() -> execute(connection, "CALL write_and_commit()")))
                .isEqualTo(UNKNOWN_OUTCOME);

        assertThat(fault.fired()).isEqualTo(1);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aQueryThatClaimsARowGivesItsFirstAnswer() throws Exception {
        directly("CREATE OR REPLACE FUNCTION claim() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN"
                + " INSERT INTO ledger (op) SELECT 1 WHERE NOT EXISTS (SELECT FROM ledger); RETURN FOUND; END'");
        Connection connection = connect();
        proxy.dropReply(running("claim()"), 1);
        proxy.dropReply(commitOf("claim()"), 1);

        assertThat(text(connection, "SELECT claim()")).isEqualTo("t");

        assertThat(proxy.fired()).isEqualTo(2);
        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void aDeadlockIsRetriedInWhateverLanguageItIsReported() throws Exception {
        directly("CREATE SEQUENCE tries", """
                CREATE FUNCTION deadlock_once() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN
                  IF nextval('tries') = 1 THEN RAISE 'Verklemmung entdeckt' USING ERRCODE = '40P01'; END IF;
                  RETURN 1;
                END$$""");

        update(connect(), "INSERT INTO ledger (op) VALUES (deadlock_once())");

        assertThat(number(direct(), "SELECT last_value FROM tries")).isEqualTo(2);
        assertThat(ledger()).containsExactly(1L);
    }

    private void commitWithLostReply(Connection connection) throws SQLException {
        Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE), 1);
        connection.commit();
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(ledger()).containsExactly(1L);
    }

    private Connection withDeferredDuplicate() throws SQLException {
        directly("ALTER TABLE ledger ADD CONSTRAINT one_per_op UNIQUE (op) INITIALLY DEFERRED");
        Connection connection = begin();
        write(connection, 1);
        write(connection, 1);
        return connection;
    }

    private void createCommittingProcedure() throws SQLException {
        directly("CREATE OR REPLACE PROCEDURE write_and_commit() LANGUAGE plpgsql AS 'BEGIN " + insertSql(1)
                + "; COMMIT; END'");
    }

    private Connection listener() throws SQLException {
        Connection listener = direct();
        execute(listener, "LISTEN news");
        return listener;
    }

    /** Notifications come in commit order, so one more marks the end. */
    private List<String> heardBy(Connection listener) throws SQLException {
        directly("NOTIFY news, 'end'");
        List<String> heard = new ArrayList<>();
        eventually(() -> {
            for (PGNotification notification :
                    listener.unwrap(PGConnection.class).getNotifications(10)) {
                heard.add(notification.getParameter());
            }
            return heard.remove("end");
        });
        return heard;
    }
}
