package dev.rideout.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PostgresServerTest extends ServerContract {
    @Override
    DatabaseServer launch() {
        return PostgresServer.launch(Map.of("work_mem", "7MB"));
    }

    @Override
    String wrongPasswordState() {
        return "28P01";
    }

    @Override
    String unknownDatabaseState() {
        return "3D000";
    }

    @Test
    void extraSettingsAreInForce() throws SQLException {
        assertThat(query("SHOW work_mem")).isEqualTo("7MB");
    }
}
