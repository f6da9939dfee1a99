package dev.rideout.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;
import java.util.Random;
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
    void commitsSurviveAKillThoughTheFileHasFreeSpace() throws SQLException {
        // Space is otherwise free only after 45 s.
        try (H2Server hasty = H2Server.launch(Map.of("RETENTION_TIME", "0"))) {
            Random sizes = new Random(1);
            for (int kill = 1; kill <= 5; kill++) {
                try (Connection connection = hasty.connect()) {
                    execute(connection, "CREATE TABLE IF NOT EXISTS page (text VARCHAR)");
                    for (int row = 0; row < 100; row++) {
                        execute(connection, "INSERT INTO page VALUES (REPEAT('x', " + sizes.nextInt(3000) + "))");
                    }
                }

                hasty.kill();
                hasty.start();

                assertThat(number(hasty, "SELECT count(*) FROM page")).isEqualTo(100 * kill);
            }
        }
    }

    private static int number(H2Server server, String sql) throws SQLException {
        try (Connection connection = server.connect();
                ResultSet row = connection.createStatement().executeQuery(sql)) {
            assertThat(row.next()).isTrue();
            return row.getInt(1);
        }
    }

    @Test
    void extraSettingsAreInForce() throws SQLException {
        assertThat(query("SELECT LOCK_TIMEOUT()")).isEqualTo("7000");
    }
}
