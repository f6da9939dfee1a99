package dev.rideout.cli.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.cdc.Cdc;
import dev.rideout.cli.Run;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Statement;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CdcCommandsTest {
    @TempDir
    Path folder;

    @Test
    void theCheckRefusesCdcOnH2() throws Exception {
        assertThat(Run.of("relay", "--check", file("jdbc:h2:mem:x", "x")).refusal())
                .contains("2: source: H2 has no log");
    }

    @Test
    void aRelayNamesTheMissingRightAndDropSlotRemovesWhatCdcLeft() throws Exception {
        try (PostgresServer server = PostgresServer.launch(Map.of("wal_level", "logical"));
                Connection admin = server.connect(DatabaseServer.DATABASE, server.admin());
                Statement statement = admin.createStatement()) {
            assertThat(Run.of("relay", file(server.url(), server.user().password()))
                            .exited(2)
                            .err())
                    .contains("ALTER ROLE app REPLICATION");

            statement.execute("ALTER ROLE app REPLICATION");
            Cdc.of(server.url(), "app", server.user().password()).check("rideout");
            statement.execute("SELECT pg_create_logical_replication_slot(pubname, 'pgoutput') FROM pg_publication");

            assertThat(Run.on(server, server.url(), "outbox", "status")
                            .exited(0)
                            .out())
                    .contains("slot rideout_rideout_", "no relay reads it", "drop-slot");
            assertThat(Run.on(server, server.url(), "outbox", "status", "--json")
                            .json()
                            .at("/slots/0/active"))
                    .hasToString("false");
            assertThat(Run.on(server, server.url(), "outbox", "drop-slot")
                            .exited(0)
                            .out())
                    .contains("are gone");
            assertThat(statement
                            .executeQuery("SELECT 1 FROM pg_replication_slots UNION SELECT 1 FROM pg_publication")
                            .next())
                    .isFalse();
            assertThat(Run.on(server, server.url(), "outbox", "drop-slot")
                            .exited(0)
                            .out())
                    .contains("no slot");
        }
    }

    private String file(String url, String password) throws IOException {
        return Files.writeString(folder.resolve("relay.yaml"), """
                database: {url: "%s", user: app, password: "%s"}
                source: cdc
                destinations:
                  audit: {http: {url: "http://127.0.0.1:1/"}}
                """.formatted(url, password))
                .toString();
    }
}
