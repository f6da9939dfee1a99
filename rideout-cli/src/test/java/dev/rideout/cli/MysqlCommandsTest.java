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
    void theGuardGoesBesideTheApplicationsTablesButNeverBeforeThem() throws Exception {
        assertThat(Run.of("schema", "--db", "mysql").exited(0).out()).contains("CREATE DATABASE", "commit_guard");
        try (MariaDbServer server = MariaDbServer.launch();
                Connection owner = server.connect();
                Statement statement = owner.createStatement()) {
            String url = server.mysqlUrl(server.port(), DatabaseServer.DATABASE);

            assertThat(Run.on(server, url, "schema", "--apply").refusal()).contains("never the first table");
            assertThat(Run.on(server, url, "drill").refusal()).contains("scratch schema");
            statement.execute("CREATE TABLE notes (id INT)");
            Run guardOnly = Run.on(server, url, "schema", "--apply").exited(0);
            assertThat(guardOnly.out()).contains("Installed the commit guard", "outbox was left out");
            assertThat(guardOnly.err()).contains("--schema", "the application's own database");
            assertThat(Run.on(server, url, "schema", "--apply", "--schema", "rideout")
                            .refusal())
                    .contains("may not create");

            String own = DatabaseServer.DATABASE;
            assertThat(Run.on(server, url, "schema", "--apply", "--schema", own)
                            .exited(0)
                            .out())
                    .contains("outbox in " + own);
            Run.on(server, url, "outbox", "status", "--schema", own).exited(0);
        }
    }
}
