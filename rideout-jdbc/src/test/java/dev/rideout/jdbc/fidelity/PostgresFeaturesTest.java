package dev.rideout.jdbc.fidelity;

import static dev.rideout.jdbc.fidelity.Side.NO_ERROR;
import static dev.rideout.jdbc.fidelity.Side.execute;
import static dev.rideout.jdbc.fidelity.Side.query;
import static dev.rideout.jdbc.fidelity.Side.rows;
import static dev.rideout.jdbc.fidelity.Side.stateOf;
import static dev.rideout.jdbc.fidelity.Side.warnings;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Blob;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.sql.Types;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.postgresql.copy.CopyManager;
import org.postgresql.util.PGobject;

@ExtendWith(Twins.Resolver.class)
class PostgresFeaturesTest {
    private final Twins twins;

    PostgresFeaturesTest(Twins.Servers servers) {
        twins = servers.of(Engine.POSTGRESQL);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void copyGoesInAndOut(boolean autoCommit) throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            connection.setAutoCommit(autoCommit);
            CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
            seen.add(copy.copyIn("COPY note FROM STDIN CSV", new StringReader("1,x\n2,y\n")));
            StringWriter out = new StringWriter();
            copy.copyOut("COPY note TO STDOUT CSV", out);
            seen.add(out.toString());
            connection.setAutoCommit(true);
        });

        assertThat(result).containsExactly(2L, "1,x\n2,y\n");
        assertThat(twins.rideout.contents()).contains("note[1:x, 2:y]");
    }

    @Test
    void aListenerHearsEachCommittedNotificationOnce() throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(connection, "LISTEN news", "NOTIFY news, 'alone'", "SELECT pg_notify('news', 'selected')");
            connection.setAutoCommit(false);
            execute(connection, "NOTIFY news, 'undone'");
            connection.rollback();
            execute(connection, "NOTIFY news, 'committed'");
            connection.commit();
            for (PGNotification heard : connection.unwrap(PGConnection.class).getNotifications()) {
                seen.add(heard.getParameter());
            }
        });

        assertThat(result).containsExactly("alone", "selected", "committed");
    }

    @Test
    void jsonbAndItsQuestionMarkOperatorWork() throws Exception {
        PGobject document = new PGobject();
        document.setType("jsonb");
        document.setValue("{\"a\": [1, 2]}");

        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(connection, "CREATE TABLE extra (id INT, document JSONB)");
            try (PreparedStatement insert =
                    connection.prepareStatement("INSERT INTO extra VALUES (1, ?) RETURNING document, document ?? ?")) {
                insert.setObject(1, document);
                insert.setString(2, "a");
                ResultSet row = insert.executeQuery();
                row.next();
                seen.add(row.getObject(1));
                seen.add(row.getObject(2));
            }
        });

        assertThat(result).containsExactly(document, true);
    }

    @Test
    void aLargeObjectIsChangedInPlaceAndNeedsATransaction() throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(connection, "CREATE TEMPORARY TABLE files (data OID)");
            try (PreparedStatement insert = connection.prepareStatement("INSERT INTO files VALUES (?)");
                    Statement statement = connection.createStatement()) {
                seen.add(stateOf(() -> insert.setBlob(1, new ByteArrayInputStream(new byte[1]))));
                connection.setAutoCommit(false);
                insert.setBlob(1, new ByteArrayInputStream("large".getBytes(UTF_8)));
                insert.executeUpdate();
                connection.commit();
                ResultSet row = statement.executeQuery("SELECT data FROM files");
                row.next();
                Blob blob = row.getBlob(1);
                blob.setBytes(1, "b".getBytes(UTF_8));
                blob.free();
                connection.commit();
                seen.addAll(query(connection, "SELECT encode(lo_get(data), 'escape') FROM files"));
            }
        });

        assertThat(result).containsExactly("25P01", "barge");
    }

    @Test
    void aRefcursorIsReadFromAnOutParameterAndFromAColumn() throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(connection, """
                    CREATE OR REPLACE FUNCTION cheap() RETURNS refcursor LANGUAGE plpgsql AS $$
                    DECLARE c refcursor;
                    BEGIN OPEN c FOR SELECT id FROM item WHERE id < 3 ORDER BY id; RETURN c; END $$""");
            connection.setAutoCommit(false);
            try (CallableStatement call = connection.prepareCall("{? = call cheap()}");
                    Statement statement = connection.createStatement()) {
                call.registerOutParameter(1, Types.REF_CURSOR);
                call.execute();
                seen.add(rows((ResultSet) call.getObject(1)));
                ResultSet row = statement.executeQuery("SELECT cheap()");
                row.next();
                seen.add(rows((ResultSet) row.getObject(1)));
            }
            connection.commit();
        });

        assertThat(result).containsExactly(List.of("1", "2"), List.of("1", "2"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aProcedureThatWritesAnswersInItsOutParameters(boolean autoCommit) throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(connection, """
                    CREATE OR REPLACE PROCEDURE bump(INOUT n INT, INOUT label TEXT) LANGUAGE plpgsql AS $$
                    BEGIN UPDATE item SET amount = amount + n WHERE id = 3 RETURNING amount, name INTO n, label; END $$""");
            connection.setAutoCommit(autoCommit);
            try (CallableStatement call = connection.prepareCall("CALL bump(?, ?)")) {
                call.setInt(1, 5);
                call.setString(2, "x");
                call.registerOutParameter(1, Types.INTEGER);
                call.registerOutParameter(2, Types.VARCHAR);
                call.execute();
                seen.add(call.getInt(1));
                seen.add(call.getString(2));
                seen.add(call.wasNull());
            }
            connection.setAutoCommit(true);
        });

        assertThat(result).containsExactly(35, null, true);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void noticesAreWarningsAlsoThoseRaisedAtCommit(boolean autoCommit) throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(connection, """
                    CREATE OR REPLACE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
                    BEGIN RAISE NOTICE '%', TG_NAME; RETURN NEW; END $$;
                    CREATE TRIGGER early BEFORE INSERT ON note FOR EACH ROW EXECUTE FUNCTION tell();
                    CREATE CONSTRAINT TRIGGER late AFTER INSERT ON note INITIALLY DEFERRED
                    FOR EACH ROW EXECUTE FUNCTION tell()""");
            connection.setAutoCommit(autoCommit);
            try (Statement statement = connection.createStatement()) {
                statement.executeUpdate("INSERT INTO note (body) VALUES ('x')");
                connection.setAutoCommit(true);
                seen.add(warnings(statement.getWarnings()));
                seen.add(warnings(connection.getWarnings()));
            }
        });

        assertThat(result.toString()).containsOnlyOnce("early").containsOnlyOnce("late");
    }

    @Test
    void aDeferredConstraintFailsTheCommitAndTheConnectionGoesOn() throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(connection, "CREATE TABLE extra (id INT UNIQUE INITIALLY DEFERRED)");
            seen.add(stateOf(() -> execute(connection, "INSERT INTO extra VALUES (1), (1)")));
            connection.setAutoCommit(false);
            execute(connection, "INSERT INTO extra VALUES (2), (2)");
            seen.add(stateOf(connection::commit));
            execute(connection, "INSERT INTO extra VALUES (3), (3)");
            seen.add(stateOf(() -> connection.setAutoCommit(true)));
            seen.add(connection.getAutoCommit());
            execute(connection, "INSERT INTO extra VALUES (4)");
            connection.commit();
        });

        assertThat(result).containsExactly("23505", "23505", "23505", false);
        assertThat(twins.rideout.contents()).endsWith("extra[4]");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "VACUUM item",
                "/* tidy */ VACUUM (ANALYZE) item",
                "CREATE INDEX CONCURRENTLY ON item (name)",
                "REINDEX TABLE CONCURRENTLY item",
                "DISCARD ALL",
                "CALL in_steps()",
                "DO $$ BEGIN CALL in_steps(); END $$"
            })
    void whatRefusesATransactionRunsInAutocommit(String sql) throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            execute(side.observer(), """
                    CREATE OR REPLACE PROCEDURE in_steps() LANGUAGE plpgsql AS $$
                    BEGIN INSERT INTO note (body) VALUES ('a'); COMMIT; INSERT INTO note (body) VALUES ('b'); END $$""");
            seen.add(stateOf(() -> execute(connection, sql)));
            connection.setAutoCommit(false);
            seen.add(stateOf(() -> execute(connection, sql)));
        });

        assertThat(result.get(0)).isEqualTo(NO_ERROR);
        assertThat(result.get(1)).isIn("25001", "2D000");
    }

    @Test
    void anAutocommitInsertReturnsAllItsRowsWhateverTheFetchSize() throws Exception {
        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            try (Statement statement = connection.createStatement()) {
                statement.setFetchSize(2);
                ResultSet ids = statement.executeQuery(
                        "INSERT INTO note (body) SELECT 'x' FROM generate_series(1, 5) RETURNING id");
                seen.addAll(query(side.observer(), "SELECT COUNT(*) FROM note"));
                seen.add(rows(ids));
                seen.add(ids.getFetchSize());
                seen.add(statement.getFetchSize());
            }
        });

        assertThat(result).containsExactly("5", List.of("1", "2", "3", "4", "5"), 2, 2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT pg_sleep(2)", "INSERT INTO note (body) SELECT 'x' FROM item FOR UPDATE"})
    void aNetworkTimeoutEndsTheConnection(String sql) throws Exception {
        for (Side side : List.of(twins.vendor, twins.rideout)) {
            side.reset();
            try (Connection blocker = side.connect(Map.of());
                    Connection connection = side.connect(Map.of())) {
                blocker.setAutoCommit(false);
                execute(blocker, "SELECT * FROM item FOR UPDATE");
                connection.setNetworkTimeout(Runnable::run, 200);

                assertThat(stateOf(() -> execute(connection, sql)))
                        .as(side.url())
                        .isEqualTo("08006");
                assertThat(connection.isClosed()).as(side.url()).isTrue();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"database", "true"})
    void aReplicationConnectionIsRefused(String mode) {
        Side inUrl = twins.rideout.at(twins.rideout.url() + "?replication=" + mode);

        assertThat(stateOf(
                        () -> twins.rideout.connect(Map.of("replication", mode)).close()))
                .isEqualTo("0A000");
        assertThat(stateOf(() -> inUrl.connect(Map.of()).close())).isEqualTo("0A000");
    }
}
