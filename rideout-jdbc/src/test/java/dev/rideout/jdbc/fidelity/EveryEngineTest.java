package dev.rideout.jdbc.fidelity;

import static dev.rideout.jdbc.fidelity.Side.execute;
import static dev.rideout.jdbc.fidelity.Side.query;
import static dev.rideout.jdbc.fidelity.Side.stateOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What random sequences don't reach: threads, time, and values other than numbers and text. */
@ExtendWith(Twins.Resolver.class)
class EveryEngineTest {
    private static final List<Boolean> BOTH_MODES = List.of(true, false);

    private final Twins.Servers servers;

    EveryEngineTest(Twins.Servers servers) {
        this.servers = servers;
    }

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#all")
    void anotherThreadCancelsAQueryAndTheConnectionGoesOn(Engine engine) throws Exception {
        List<Object> result = servers.of(engine).agreeOn((connection, side, seen) -> {
            for (boolean autoCommit : BOTH_MODES) {
                connection.setAutoCommit(autoCommit);
                try (Statement statement = connection.createStatement()) {
                    FutureTask<String> running =
                            new FutureTask<>(() -> stateOf(() -> statement.execute(engine.sql.sleep())));
                    new Thread(running).start();
                    // A cancel that comes before the query does nothing.
                    await().pollInterval(Duration.ofMillis(50)).until(() -> {
                        statement.cancel();
                        return running.isDone();
                    });
                    // MySQL Connector/J notes its cancel after sending it, so the server's own error may come first.
                    String state = running.get();
                    seen.add(engine == Engine.MYSQL && state.equals("70100") ? engine.cancelledState() : state);
                }
            }
            connection.rollback();
            seen.addAll(query(connection, "SELECT COUNT(*) FROM item"));
        });

        assertThat(result).containsExactly(engine.cancelledState(), engine.cancelledState(), "6");
    }

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#servers")
    void aWritePastItsQueryTimeoutFailsAndStoresNothing(Engine engine) throws Exception {
        List<Object> result = servers.of(engine).agreeOn((connection, side, seen) -> {
            try (Statement statement = connection.createStatement()) {
                statement.setQueryTimeout(1);
                seen.add(stateOf(() -> statement.executeUpdate(
                        "INSERT INTO item SELECT 7, 'slow', COUNT(*) FROM (" + engine.sql.sleep() + ") slow")));
                seen.add(connection.getAutoCommit());
                seen.addAll(query(connection, "SELECT COUNT(*) FROM item"));
            }
        });

        assertThat(result).containsExactly(engine.cancelledState(), true, "6");
    }

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#withArrays")
    void arraysAndOtherValuesComeBackAsTheyWent(Engine engine) throws Exception {
        UUID token = UUID.randomUUID();
        Timestamp moment = Timestamp.valueOf("2020-02-03 04:05:06.789");
        List<Object> values = List.of(token, new BigDecimal("1.50"), moment, LocalDate.of(2020, 2, 29));

        List<Object> result = servers.of(engine).agreeOn((connection, side, seen) -> {
            execute(
                    connection,
                    "CREATE TABLE extra (id INT, a INT ARRAY, u UUID, n NUMERIC(5, 2), t TIMESTAMP, d DATE)");
            connection.setAutoCommit(false);
            try (PreparedStatement insert = connection.prepareStatement("INSERT INTO extra VALUES (1, ?, ?, ?, ?, ?)");
                    PreparedStatement select = connection.prepareStatement("SELECT * FROM extra WHERE a = ?")) {
                Array numbers = connection.createArrayOf("INTEGER", new Integer[] {4, 5});
                insert.setArray(1, numbers);
                for (int i = 0; i < values.size(); i++) {
                    insert.setObject(i + 2, values.get(i));
                }
                insert.executeUpdate();
                select.setArray(1, numbers);
                ResultSet row = select.executeQuery();
                row.next();
                seen.add(List.of((Object[]) row.getArray("a").getArray()));
                seen.add(Side.rows(row.getArray("a").getResultSet()));
                for (int i = 0; i < values.size(); i++) {
                    seen.add(row.getObject(i + 3, values.get(i).getClass()));
                }
            }
            connection.commit();
        });

        assertThat(result).startsWith(List.of(4, 5), List.of("1:4", "2:5")).containsSequence(values);
    }

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#all")
    void streamsAreSentAndReadWhole(Engine engine) throws Exception {
        String text = "é0123456789".repeat(10_000);

        List<Object> result = servers.of(engine).agreeOn((connection, side, seen) -> {
            execute(
                    connection,
                    "CREATE TABLE extra (id INT, bytes " + engine.sql.bytes() + ", chars " + engine.text() + ")");
            for (boolean autoCommit : BOTH_MODES) {
                connection.setAutoCommit(autoCommit);
                try (PreparedStatement insert = connection.prepareStatement("INSERT INTO extra VALUES (?, ?, ?)")) {
                    insert.setInt(1, autoCommit ? 1 : 2);
                    insert.setBinaryStream(2, new ByteArrayInputStream(text.getBytes(UTF_8)));
                    insert.setCharacterStream(3, new StringReader(text), text.length());
                    insert.executeUpdate();
                }
            }
            try (Statement statement = connection.createStatement()) {
                ResultSet rows = statement.executeQuery("SELECT bytes, chars FROM extra");
                while (rows.next()) {
                    seen.add(text.equals(new String(rows.getBinaryStream(1).readAllBytes(), UTF_8)));
                    StringWriter chars = new StringWriter();
                    rows.getCharacterStream(2).transferTo(chars);
                    seen.add(text.equals(chars.toString()));
                }
            }
            connection.commit();
        });

        assertThat(result).containsExactly(true, true, true, true);
    }

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#all")
    void aParameterChangedAfterItWasSetIsReadWhenTheVendorReadsIt(Engine engine) throws Exception {
        List<Object> result = servers.of(engine).agreeOn((connection, side, seen) -> {
            execute(connection, "CREATE TABLE extra (id INT, bytes " + engine.sql.bytes() + ")");
            try (PreparedStatement insert = connection.prepareStatement("INSERT INTO extra VALUES (1, ?)")) {
                byte[] bytes = {'a'};
                insert.setBytes(1, bytes);
                bytes[0] = 'b';
                seen.add(insert.executeUpdate());
            }
        });

        assertThat(result).containsExactly(1);
    }

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#all")
    void unwrapReachesTheVendorsClasses(Engine engine) throws Exception {
        Twins twins = servers.of(engine);
        Class<?> own = twins.vendor.observer().getClass();

        List<Object> result = twins.agreeOn((connection, side, seen) -> {
            seen.add(connection.isWrapperFor(own) && own.isInstance(connection.unwrap(own)));
            seen.add(connection.unwrap(Connection.class) == connection);
            seen.add(connection.isWrapperFor(String.class));
            seen.add(stateOf(() -> connection.unwrap(String.class)));
        });

        assertThat(result).startsWith(true, true, false).doesNotContain(Side.NO_ERROR);
    }

    @Test
    void h2LobsAreWrittenAndRead() throws Exception {
        List<Object> result = servers.of(Engine.H2).agreeOn((connection, side, seen) -> {
            execute(connection, "CREATE TABLE extra (id INT, b BLOB, c CLOB)");
            Blob blob = connection.createBlob();
            blob.setBytes(1, new byte[100_000]);
            Clob clob = connection.createClob();
            clob.setString(1, "ab".repeat(50_000));
            try (PreparedStatement insert = connection.prepareStatement("INSERT INTO extra VALUES (1, ?, ?)");
                    PreparedStatement copy = connection.prepareStatement("INSERT INTO extra VALUES (2, ?, ?)");
                    Statement statement = connection.createStatement()) {
                insert.setBlob(1, blob);
                insert.setClob(2, clob);
                insert.executeUpdate();
                ResultSet row = statement.executeQuery("SELECT b, c FROM extra");
                row.next();
                seen.add(row.getBlob(1).length());
                seen.add(row.getClob(2).getSubString(99_998, 3));
                copy.setBlob(1, row.getBlob(1));
                copy.setObject(2, row.getObject(2));
                seen.add(copy.executeUpdate());
            }
        });

        assertThat(result).containsExactly(100_000L, "bab", 1);
    }

    @Test
    void h2SaysThatAQueryRunsInAutocommit() throws Exception {
        assertThat(servers.of(Engine.H2)
                        .agreeOn((connection, side, seen) -> seen.addAll(query(connection, "SELECT AUTOCOMMIT()"))))
                .containsExactly("TRUE");
    }
}
