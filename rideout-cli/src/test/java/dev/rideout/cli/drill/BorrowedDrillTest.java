package dev.rideout.cli.drill;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import dev.rideout.cli.Schemas;
import dev.rideout.cli.Servers;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.H2Server;
import dev.rideout.testkit.PostgresServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.KeyStore;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code --url}: the drill as a guest on a server that it must not harm. */
class BorrowedDrillTest {
    @ParameterizedTest
    @ValueSource(strings = {"mariadb", "postgresql"})
    void faultsStayInTheProxyAndNothingIsLeftBehind(String vendor) throws Exception {
        try (DatabaseServer server = Servers.launch(vendor);
                Connection bystander = server.connect()) {
            if (vendor.equals("mariadb")) {
                try (Connection admin = server.connect(DatabaseServer.DATABASE, server.admin());
                        Statement statement = admin.createStatement()) {
                    statement.execute("GRANT ALL ON `rideout\\_drill\\_%`.* TO app");
                }
            }
            List<String> before = Schemas.on(server);

            Run run = Run.on(server, server.url(), "drill", "--fault=crash,lost-reply", "--outage=500ms", "--json");

            JsonNode faults = run.exited(0).json().get("faults");
            assertThat(faults.at("/0/description").asText()).contains("the server stays up");
            assertThat(faults.at("/0/plain/errors").asInt()).isPositive();
            assertThat(faults.at("/1/rideout/strikes").asInt()).isEqualTo(50);
            assertThat(faults.at("/1/plain/failed_but_applied").asInt()).isEqualTo(50);
            assertThat(faults.at("/1/blind_retry/doubled").asInt()).isEqualTo(50);
            assertThat(run.out() + run.err()).doesNotContain(server.user().password());
            assertThat(bystander.isValid(10)).isTrue();
            assertThat(Schemas.on(server)).isEqualTo(before);
        }
    }

    @Test
    void rideoutsSettingsInTheUrlAreDrilledAndAFailedDrillCleansUpToo() throws Exception {
        try (DatabaseServer server = H2Server.launch()) {
            List<String> before = Schemas.on(server);
            String url = server.url().replace("jdbc:", "jdbc:rideout:")
                    + ";rideout.deadline=100ms;rideout.guard-schema=mine";

            Run run = Run.on(server, url, "drill", "--fault=restart", "--outage=2s", "--threads=4");

            assertThat(run.exited(1).out())
                    .contains("4 threads", "x 58000", "FAILED: Rideout is not clean under restart (errors: ")
                    .containsPattern("lost +0 +0 +0");
            assertThat(Schemas.on(server)).isEqualTo(before);
        }
    }

    @Test
    void underTlsFaultsThatAimAtCommitsAreRefusedOrSkipped(@TempDir Path folder) throws Exception {
        try (DatabaseServer server = PostgresServer.launch()) {
            turnOnTls(server, folder);
            List<String> before = Schemas.on(server);
            String url = server.url().replace(DatabaseServer.HOST, "localhost") + "?sslrootcert="
                    + folder.resolve("root.crt") + "&sslmode=verify-ca";

            assertThat(Run.on(server, url.replace("verify-ca", "verify-full"), "drill")
                            .refusal())
                    .contains("not through the drill's proxy");
            assertThat(Run.on(server, url, "drill", "--fault=lost-reply").refusal())
                    .contains("Cannot do lost-reply", "encrypted");
            JsonNode report = Run.on(server, url, "drill", "--outage=200ms", "--json")
                    .exited(0)
                    .json();

            assertThat(report.get("faults").findValuesAsText("fault")).containsExactly("restart", "reset");
            assertThat(report.at("/skipped/late-commit").asText()).contains("encrypted");
            assertThat(Schemas.on(server)).isEqualTo(before);
        }
    }

    @Test
    void aServerWithTooFewConnectionsOrAUserWithoutRightsIsRefused() throws SQLException {
        try (DatabaseServer server = PostgresServer.launch(Map.of("max_connections", "50"));
                Connection owner = server.connect();
                Statement statement = owner.createStatement()) {
            assertThat(Run.on(server, server.url(), "drill").refusal()).contains("need 63 connections");

            statement.execute("REVOKE CREATE ON DATABASE app FROM app");
            assertThat(Run.on(server, server.url(), "drill", "--fault=reset").refusal())
                    .contains("scratch schema", "42501");
        }
    }

    private static void turnOnTls(DatabaseServer server, Path folder) throws Exception {
        Path store = folder.resolve("keys.p12");
        String password = "changeit";
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "RSA",
                        "-dname",
                        "CN=localhost",
                        "-storepass",
                        password,
                        "-keystore",
                        store.toString())
                .start();
        assertThat(keytool.waitFor()).isZero();
        KeyStore keys = KeyStore.getInstance(store.toFile(), password.toCharArray());
        String pem =
                pem("PRIVATE KEY", keys.getKey("mykey", password.toCharArray()).getEncoded())
                        + pem("CERTIFICATE", keys.getCertificate("mykey").getEncoded());
        Files.writeString(folder.resolve("root.crt"), pem.substring(pem.indexOf("-----BEGIN CERTIFICATE")));
        Path data;
        try (Connection admin = server.connect(DatabaseServer.DATABASE, server.admin());
                Statement statement = admin.createStatement();
                ResultSet row = statement.executeQuery("SHOW data_directory")) {
            row.next();
            data = Path.of(row.getString(1));
            statement.execute("ALTER SYSTEM SET ssl = on");
        }
        for (String name : List.of("server.key", "server.crt")) {
            Path file = Files.writeString(data.resolve(name), pem);
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
            Files.setOwner(file, Files.getOwner(data));
        }
        server.stop();
        server.start();
    }

    private static String pem(String label, byte[] der) {
        return "-----BEGIN " + label + "-----\n" + Base64.getMimeEncoder().encodeToString(der) + "\n-----END " + label
                + "-----\n";
    }
}
