package dev.rideout.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** No server leaves a process or a file behind. */
class CleanupTest {
    @TempDir
    Path temp;

    /** Launches both servers, and exits without closing them when its input ends. */
    static final class Forgetful {
        private Forgetful() {}

        public static void main(String[] arguments) throws IOException {
            PostgresServer.launch();
            H2Server.launch();
            System.out.println("launched");
            System.in.readAllBytes();
        }
    }

    @Test
    void serversEndWithTheirJvm() throws Exception {
        Process jvm = Processes.start(Forgetful.class, temp);
        try {
            assertThat(jvm.inputReader(StandardCharsets.UTF_8).readLine()).isEqualTo("launched");
            List<ProcessHandle> servers = jvm.descendants().toList();
            assertThat(servers).hasSizeGreaterThan(2);
            assertThat(temp).isNotEmptyDirectory();

            jvm.getOutputStream().close();

            assertThat(jvm.waitFor()).isZero();
            assertThat(servers).allMatch(Processes::isGone);
            assertThat(temp).isEmptyDirectory();
        } finally {
            jvm.destroy();
        }
    }

    @Test
    void aKillTakesEveryProcessOfTheServer() throws SQLException {
        List<ProcessHandle> others = ProcessHandle.current().descendants().toList();
        try (PostgresServer server = PostgresServer.launch()) {
            Connection connection = server.connect();
            List<ProcessHandle> processes = ProcessHandle.current()
                    .descendants()
                    .filter(p -> !others.contains(p))
                    .toList();
            assertThat(processes).hasSizeGreaterThan(3);

            server.kill();

            assertThat(processes).allMatch(Processes::isGone);
            // A backend that outlived its postmaster would have said goodbye with 57P01.
            assertThatThrownBy(() -> ServerContract.execute(connection, "SELECT 1"))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("08006"));
            server.start();
        }
    }

    @Test
    void aServerThatCannotStartSaysWhy() {
        assertThatThrownBy(() -> PostgresServer.launch(Map.of("no_such_setting", "1")))
                .hasMessageContaining("no_such_setting");
        assertThatThrownBy(() -> H2Server.launch(Map.of("NO_SUCH_SETTING", "1")))
                .hasMessageContaining("NO_SUCH_SETTING");
        assertThatThrownBy(() -> PostgresPrograms.find(temp.toString()))
                .hasMessageContaining("apt-get install postgresql");
    }
}
