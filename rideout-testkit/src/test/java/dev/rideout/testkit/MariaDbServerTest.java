package dev.rideout.testkit;

import static dev.rideout.testkit.RequestMatcher.running;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MariaDbServerTest extends ServerContract {
    @Override
    DatabaseServer launch() {
        return MariaDbServer.launch(Map.of("wait_timeout", "777"));
    }

    @Override
    String wrongPasswordState() {
        return "28000";
    }

    @Override
    String unknownDatabaseState() {
        return "42000";
    }

    @Override
    String longText() {
        return "LONGTEXT";
    }

    @Override
    String createUser() {
        return "CREATE USER other IDENTIFIED BY 'x'";
    }

    @Override
    String ownersStatement() {
        return "CREATE PROCEDURE mine() DO 1";
    }

    @Override
    String together(String statements) {
        return "BEGIN NOT ATOMIC " + statements + "; END";
    }

    @Test
    void extraSettingsAreInForce() throws SQLException {
        assertThat(query("SELECT @@global.wait_timeout")).isEqualTo("777");
    }

    @Test
    void theUserCannotCreateADatabase() throws SQLException {
        try (Connection connection = server.connect()) {
            assertThatThrownBy(() -> execute(connection, "CREATE DATABASE rideout"))
                    .hasMessageContaining("Access denied");
        }
    }

    @ParameterizedTest
    @CsvSource({"false,false", "false,true", "true,false", "true,true"})
    void aReplyIsDroppedOnlyAfterItsLastResult(boolean mysqlDriver, boolean onServer) throws SQLException {
        String url = mysqlDriver
                ? ((MariaDbServer) server).mysqlUrl(proxy.port(), DatabaseServer.DATABASE)
                : server.url(proxy);
        Connection connection = DriverManager.getConnection(
                url + "&useServerPrepStmts=" + onServer,
                server.user().name(),
                server.user().password());
        execute(
                connection,
                "CREATE OR REPLACE PROCEDURE slow(n INT) BEGIN SELECT seq FROM seq_1_to_9000; DO SLEEP(0.1);"
                        + " INSERT INTO note (id) VALUES (n); END");
        PreparedStatement call = connection.prepareStatement("CALL slow(?)");
        call.setInt(1, 1);
        Fault fault = proxy.dropReply(running("CALL slow").every(3), 1);
        call.execute();
        call.execute();

        assertThatThrownBy(call::execute).isInstanceOf(SQLException.class);
        assertThat(fault.fired()).isEqualTo(1);
        assertThat(query("SELECT count(*) FROM note")).isEqualTo("3");
    }
}
