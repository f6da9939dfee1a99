package dev.rideout.jdbc;

import static org.awaitility.Awaitility.await;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class ClosingTest {
    private static final String URL = "jdbc:h2:mem:closing";

    @Test
    void aConnectionThatThePoolIsStillOpeningIsClosedToo() throws SQLException {
        try (Connection own = DriverManager.getConnection(URL);
                Statement statement = own.createStatement()) {
            statement.execute("CREATE ALIAS nap FOR 'java.lang.Thread.sleep(long)'");

            try (Database db =
                    Database.builder(URL + ";INIT=CALL nap(200)").poolSize(2).open()) {
                // The pool opens its second connection in the background, and H2 lists it while it naps.
                await().pollInSameThread().pollInterval(Duration.ofMillis(5)).until(() -> others(statement) == 2);
            }

            await().pollInSameThread().until(() -> others(statement) == 0);
        }
    }

    private static int others(Statement statement) throws SQLException {
        try (ResultSet count = statement.executeQuery("SELECT COUNT(*) - 1 FROM information_schema.sessions")) {
            count.next();
            return count.getInt(1);
        }
    }
}
