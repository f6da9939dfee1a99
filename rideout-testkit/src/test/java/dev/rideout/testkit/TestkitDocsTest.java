package dev.rideout.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

/** The examples of docs/testkit.md. */
class TestkitDocsTest {
    @Test
    void aLostReplyMakesThePlainDriverReportAFailureThatCommitted() throws SQLException {
        // docs:begin testkit-lost-reply
        try (DatabaseServer server = PostgresServer.launch();
                FaultProxy proxy = FaultProxy.before(server)) {
            Account user = server.user();
            Connection connection = DriverManager.getConnection(server.url(proxy), user.name(), user.password());
            connection.setAutoCommit(false);
            connection.createStatement().execute("CREATE TABLE orders (id INT)");

            Fault fault = proxy.dropReply(RequestMatcher.commit(), 1);
            assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
            assertThat(fault.fired()).isEqualTo(1);

            server.kill();
            server.start();
            try (Connection audit = server.connect()) {
                assertThat(audit.createStatement().execute("SELECT * FROM orders"))
                        .isTrue(); // it had committed
            }
        }
        // docs:end
    }
}
