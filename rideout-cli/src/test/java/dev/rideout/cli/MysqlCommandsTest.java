package dev.rideout.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import java.sql.Connection;
import java.sql.Statement;
import org.junit.jupiter.api.Test;

/** A {@code jdbc:mysql:} URL, without MySQL's driver, for a user who has rights on one database. */
class MysqlCommandsTest {
    @Test
    void theTablesGoBesideTheApplicationsButNeverBeforeThem() throws Exception {
        assertThat(Run.of("schema", "--db", "mysql").exited(0).out()).contains("CREATE DATABASE", "commit_guard");
        try (MariaDbServer server = MariaDbServer.launch();
                Connection owner = server.connect();
                Statement statement = owner.createStatement()) {
            String url = server.mysqlUrl(server.port(), DatabaseServer.DATABASE);

            assertThat(Run.on(server, url, "schema", "--apply").refusal()).contains("never the first table");
            assertThat(Run.on(server, url, "drill").refusal()).contains("scratch schema");
            statement.execute("CREATE TABLE notes (id INT)");
            assertThat(Run.on(server, url, "schema", "--apply", "--schema", "rideout")
                            .refusal())
                    .contains("guard is in place", "may not create");

            assertThat(Run.on(server, url, "schema", "--apply").exited(0).out())
                    .contains("outbox in " + DatabaseServer.DATABASE);
            Run.on(server, url, "outbox", "status").exited(0);

            statement.execute("RENAME TABLE outbox_format TO forgotten, outbox TO old, notes TO outbox");
            Run guardOnly = Run.on(server, url, "schema", "--apply").exited(0);
            assertThat(guardOnly.out()).contains("outbox was left out");
            assertThat(guardOnly.err()).contains("--schema");
        }
    }
}
