package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

/** What a backlog costs a relay, on the database that counts the rows it reads. */
class JobBacklogTest extends OutboxFixture {
    private static final int BACKLOG = 5000;

    @Override
    Vendor vendor() {
        return Vendor.MARIADB;
    }

    @Test
    void claimingDoesNotReadTheBacklog() throws Exception {
        Connection connection = direct();
        execute(connection, "INSERT INTO rideout.outbox_job (type, payload) SELECT 't', '' FROM seq_1_to_" + BACKLOG);
        Arrivals arrivals = new Arrivals();
        long before = indexSteps(connection);

        closeLater(relay(outbox)
                .stopTimeout(Duration.ZERO)
                .add(Worker.of("t", job -> {
                    arrivals.handle(job);
                    new CountDownLatch(1).await();
                }))
                .start());
        arrivals.awaitSize(8);

        assertThat(indexSteps(connection) - before).isLessThan(BACKLOG / 2);
    }

    private static long indexSteps(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("SHOW GLOBAL STATUS LIKE 'Handler_read_next'")) {
            row.next();
            return row.getLong(2);
        }
    }
}
