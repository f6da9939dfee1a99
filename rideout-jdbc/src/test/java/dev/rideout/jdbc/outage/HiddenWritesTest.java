package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.text;
import static dev.rideout.jdbc.outage.Sql.write;
import static dev.rideout.testkit.RequestMatcher.commit;
import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.jdbc.Database;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** Work on PostgreSQL that doesn't look like what it is. */
class HiddenWritesTest extends OutageTest {
    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @Test
    void aStreamThatWasCutHalfWayIsNotStoredAsTheWhole() throws Exception {
        Connection connection = begin();
        PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger (op) VALUES (?)");
        InputStream stream = new ByteArrayInputStream(new byte[4_000_000]) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                if (pos > 1_500_000 && proxy.accepted() == 1) {
                    proxy.resetAll();
                }
                return super.read(into, offset, length);
            }
        };

        assertThat(stateOf(() -> insert.setBlob(1, stream))).isEqualTo(RUN_AGAIN);
        assertRefused(connection);
    }

    @Test
    @Tag(DECISION)
    void aRoutineNamedLikeABuiltInIsNeitherRunTwiceNorLost() throws Exception {
        directly("CREATE OR REPLACE FUNCTION log(text, int) RETURNS int LANGUAGE sql"
                + " AS 'INSERT INTO ledger (op) VALUES ($2) RETURNING 1'");
        Connection connection = connect();
        proxy.dropReply(running("SELECT log("), 1);
        assertThat(stateOf(() -> text(connection, "SELECT log('alone', 1)"))).isEqualTo(UNKNOWN_OUTCOME);

        connection.setAutoCommit(false);
        text(connection, "SELECT log('in a transaction', 2)");
        proxy.dropRequest(commit(), 1);
        connection.commit();

        assertThat(proxy.fired()).isEqualTo(2);
        assertThat(ledger()).containsExactly(1L, 2L);
    }

    @Test
    @Tag(DECISION)
    void aRoutineListedAsStatelessIsStillCheckedForLocks() throws Exception {
        directly(
                "CREATE OR REPLACE FUNCTION serialize() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1)'");
        Connection connection = begin("rideout.stateless-routines=serialize");
        text(connection, "SELECT serialize()");
        write(connection, 1);
        loseConnections();

        assertRefused(connection);
    }

    @Test
    void aBlockThatSwallowsAnErrorWhileFetchingIsNotReportedAsCommitted() throws Exception {
        Database db = closeLater(Database.open(url(), account.name(), account.password()));

        String state = stateOf(() -> db.transaction(connection -> {
            write(connection, 1);
            try (Statement query = connection.createStatement()) {
                query.setFetchSize(1);
                ResultSet rows = query.executeQuery("SELECT 1 / (2 - n) FROM generate_series(1, 3) AS n");
                rows.next();
                return rows.next();
            } catch (SQLException e) {
                return false;
            }
        }));

        assertThat(state).isEqualTo("25P02");
        assertThat(ledger()).isEmpty();
    }

    @Test
    @Tag(DECISION)
    void aReplayThatDiesHalfWayLeavesNothingToCommit() throws Exception {
        AtomicBoolean armed = new AtomicBoolean();
        Timestamp value = new Timestamp(0) {
            @Override
            public int getNanos() {
                if (armed.getAndSet(false)) {
                    throw new OutOfMemoryError("simulated");
                }
                return 0;
            }
        };
        Connection connection = begin();
        write(connection, 1);
        Sql.update(connection, "INSERT INTO ledger (op, at) VALUES (2, ?)", value);
        armed.set(true);
        loseConnections();

        assertThatThrownBy(() -> write(connection, 3)).isInstanceOf(OutOfMemoryError.class);
        connection.rollback();
        connection.setAutoCommit(true);
        write(connection, 4);

        assertThat(ledger()).containsExactly(4L);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
                "SELECT setting FROM pg_settings WHERE name = 'transaction_read_only'",
                "SAVEPOINT a; SET TRANSACTION READ ONLY; RELEASE a"
            })
    void aMarkerWrittenEarlyDoesNotGetInTheWayOfTheCommit(String sql) throws Exception {
        Connection connection = begin();
        write(connection, 1);
        execute(connection, sql);
        connection.commit();

        assertThat(ledger()).containsExactly(1L);
    }

    @Test
    void anAutocommitWriteSurvivesAMigrationAsItDoesOnThePlainDriver() throws Exception {
        PreparedStatement insert =
                connect().prepareStatement("INSERT INTO ledger (op) VALUES (1)", Statement.RETURN_GENERATED_KEYS);
        for (int i = 0; i < 8; i++) {
            insert.executeUpdate();
        }
        directly("ALTER TABLE ledger ADD COLUMN added INT");

        assertThat(insert.executeUpdate()).isOne();
        assertThat(ledger()).hasSize(9);
    }

    @Test
    void aLostTransactionThatThePoolKnowsNothingOfDoesNotReachTheNextBorrower() throws Exception {
        HikariDataSource pool = closeLater(new HikariDataSource());
        pool.setJdbcUrl(url());
        pool.setUsername(account.name());
        pool.setPassword(account.password());
        pool.setMaximumPoolSize(1);

        assertThat(stateOf(() -> {
                    try (Connection connection = pool.getConnection()) {
                        connection.setAutoCommit(false);
                        connection
                                .unwrap(PGConnection.class)
                                .getCopyAPI()
                                .copyIn("COPY ledger (op) FROM STDIN", new ByteArrayInputStream(new byte[] {'1', '\n'
                                }));
                        loseConnections();
                        connection.getSchema();
                    }
                }))
                .isEqualTo(RUN_AGAIN);

        try (Connection next = pool.getConnection()) {
            write(next, 2);
        }
        eventually(() -> number(direct(), "SELECT count(*) FROM ledger") == 1);
        assertThat(ledger()).containsExactly(2L);
    }
}
