package dev.rideout.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.Account;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.junit.BreakableDatabase;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The example of docs/junit.md. */
class ExtensionDocsTest {
    // docs:begin junit-extension
    @RegisterExtension
    static final BreakableDatabase database = BreakableDatabase.launching(PostgresServer::launch);

    @Test
    void eachOrderIsStoredOnceThroughALostReplyAndACrash() throws SQLException {
        Account user = database.server().user();
        try (Connection connection = DriverManager.getConnection(database.url(), user.name(), user.password());
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE orders (id INT)");

            database.loseCommitReply("INSERT INTO orders");
            statement.execute("INSERT INTO orders VALUES (1)");

            database.crash(Duration.ofMillis(200));
            statement.execute("INSERT INTO orders VALUES (2)");

            ResultSet orders = statement.executeQuery("SELECT count(*) FROM orders");
            orders.next();
            assertThat(orders.getInt(1)).isEqualTo(2);
        }
    }
    // docs:end
}
