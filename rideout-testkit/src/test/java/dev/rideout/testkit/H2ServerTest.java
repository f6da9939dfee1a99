package dev.rideout.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class H2ServerTest extends ServerContract {
    @Override
    DatabaseServer launch() {
        return H2Server.launch(Map.of("DEFAULT_LOCK_TIMEOUT", "7000"));
    }

    @Override
    String wrongPasswordState() {
        return "28000";
    }

    @Override
    String unknownDatabaseState() {
        return "90149";
    }

    @Test
    void extraSettingsAreInForce() throws SQLException {
        assertThat(query("SELECT LOCK_TIMEOUT()")).isEqualTo("7000");
    }
}
