package dev.rideout.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.rideout.cli.command.Login;
import dev.rideout.cli.command.Vendor;
import dev.rideout.outbox.Outbox;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code schema}, {@code outcome} and logging in, on each real server. */
@ParameterizedClass
@ValueSource(strings = {"h2", "postgresql", "mariadb"})
class GuardCommandsTest {
    private static DatabaseServer server;
    private static int databases;

    @Parameter
    String vendor;

    private String database;
    private String url;

    @BeforeParameterizedClassInvocation
    static void launch(String vendor) {
        server = Servers.launch(vendor);
    }

    @AfterParameterizedClassInvocation(injectArguments = false)
    static void close() {
        server.close();
    }

    @BeforeEach
    void createDatabase() throws SQLException {
        database = "db" + databases++;
        server.createDatabase(database);
        url = server.url(server.port(), database);
        if (vendor.equals("mariadb")) {
            // Its schemas are databases, which all tests on the server share.
            try (Connection admin = server.connect(database, server.admin());
                    Statement statement = admin.createStatement()) {
                for (String guard : List.of("rideout", "elsewhere")) {
                    statement.execute("DROP DATABASE IF EXISTS " + guard);
                    statement.execute("GRANT ALL ON " + guard + ".* TO app");
                }
            }
        }
    }

    private String separator() {
        return vendor.equals("h2") ? ";" : url.contains("?") ? "&" : "?";
    }

    @Test
    void applyInstallsOnce() throws Exception {
        assertThat(Run.on(server, url, "schema", "--apply").exited(0).out()).contains("Installed");
        assertThat(Run.on(server, url.replace("jdbc:", "jdbc:rideout:"), "schema", "--apply", "--json")
                        .exited(0)
                        .json()
                        .get("installed"))
                .hasToString("false");
    }

    @Test
    void applyHonoursTheGuardSchemaInTheUrl() throws Exception {
        String setting = separator() + "rideout.guard-schema=elsewhere";

        Run.on(server, server.url() + setting, "schema", "--apply", "--schema", "elsewhere")
                .exited(0);

        assertThat(Schemas.on(server)).contains("elsewhere").doesNotContain("rideout");
    }

    @Test
    void thePrintedScriptInstallsTheSameGuard() throws Exception {
        String script =
                Run.of("schema", "--url", url, "--json").json().get("sql").asText();
        String withoutUrl = Run.of("schema", "--db", vendor).exited(0).out();
        if (vendor.equals("mariadb")) {
            assertThat(script).contains(database + ".outbox_job").doesNotContain("rideout.");
            assertThat(withoutUrl).contains("rideout.outbox_job");
            execute("CREATE TABLE orders (id INT)");
        } else {
            assertThat(script).isEqualToIgnoringWhitespace(withoutUrl);
        }

        execute(script);

        assertThat(Run.on(server, url, "schema", "--apply").exited(0).out())
                .contains("already there", "was up to date");
    }

    @Test
    void grantLetsAUserWithoutRightsRunARelay(@TempDir Path folder) throws Exception {
        String password = server.admin().password();
        String user = "Relay-" + database;
        try (Connection admin = server.connect(database, server.admin());
                Statement statement = admin.createStatement()) {
            statement.execute(
                    switch (vendor) {
                        case "mariadb" -> "CREATE USER `" + user + "` IDENTIFIED BY 'pw'";
                        case "h2" -> "CREATE USER \"" + user.toUpperCase(Locale.ROOT) + "\" PASSWORD 'pw'";
                        default -> "CREATE USER \"" + user + "\" PASSWORD 'pw'";
                    });
            if (vendor.equals("mariadb")) {
                statement.execute("GRANT SELECT ON " + database + ".* TO `" + user + "`");
            }
        }
        String file = Files.writeString(folder.resolve("relay.yaml"), """
                        database: {url: "%s", user: %s, password: "${PASSWORD:-pw}"}
                        destinations: {audit: {http: {url: "http://127.0.0.1:%d/"}}}
                        """.formatted(
                                url + separator() + "rideout.guard=required", user, server.port()))
                .toString();
        Function<String[], Run> asAdmin = more -> Run.with(
                Map.of("RIDEOUT_PASSWORD", password),
                prompt -> Optional.empty(),
                Stream.concat(
                                Stream.of(
                                        "schema",
                                        "--apply",
                                        "--url",
                                        url,
                                        "--user",
                                        server.admin().name()),
                                Stream.of(more))
                        .toArray(String[]::new));

        execute("CREATE TABLE orders (id INT)");
        asAdmin.apply(new String[0]).exited(0);
        if (vendor.equals("postgresql")) {
            // The application's current schema isn't the relay's.
            execute("CREATE SCHEMA shop");
            try (var pool = new Login(
                            Vendor.POSTGRESQL,
                            url + separator() + "currentSchema=shop",
                            "app",
                            server.user().password())
                    .pool()) {
                Outbox.builder(pool).application("shop").open();
            }
        }
        assertThat(Run.of("relay", "--once", file).refusal()).contains("rideout schema");
        assertThat(asAdmin.apply(new String[] {"--grant", "nobody"}).refusal()).contains("were not granted");
        asAdmin.apply(new String[] {"--grant", user}).exited(0);

        assertThat(Run.of("relay", "--once", file).exited(0).err()).contains("All was delivered");
        assertThat(Run.with(Map.of("PASSWORD", "hunter2"), prompt -> Optional.empty(), "relay", file)
                        .refusal())
                .contains("SQLState 28");
    }

    @Test
    void outcomeSettlesTheIdInARealError() throws Exception {
        execute("CREATE TABLE notes (id INT)");
        String landed = idOfUnsettledCommit(true);
        String dropped = idOfUnsettledCommit(false);

        assertThat(Run.on(server, url, "outcome", landed).exited(0).out()).startsWith("committed");
        assertThat(Run.on(server, url, "outcome", dropped).exited(0).out()).startsWith("not committed");
        assertThat(Run.on(server, url, "outcome", dropped, "--json")
                        .json()
                        .get("outcome")
                        .asText())
                .isEqualTo("not_committed");
        String longAgo = landed.replaceFirst("\\.\\d+\\.\\d+$", ".999.1");
        assertThat(Run.on(server, url, "outcome", longAgo).exited(1).out()).startsWith("unknown");
        try (Connection connection = server.connect(database, server.user());
                Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("SELECT COUNT(*) FROM notes")) {
            row.next();
            assertThat(row.getInt(1)).isOne();
        }
    }

    @Test
    void aMalformedIdIsRefused() {
        assertThat(Run.on(server, url, "outcome", "1'; DROP").refusal()).contains("not a commit id");
    }

    @Test
    void thePasswordIsAskedForOnlyWhenNoneWasGiven() {
        String password = server.user().password();
        String[] apply = {"schema", "--apply", "--user", server.user().name(), "--url", url};
        Function<String, Optional<String>> never = prompt -> {
            throw new AssertionError("asked for " + prompt);
        };

        Run.with(Map.of(), prompt -> Optional.of(password), apply).exited(0);
        assertThat(Run.of(apply).refusal()).contains("RIDEOUT_PASSWORD is not set");
        assertThat(Run.with(Map.of("RIDEOUT_PASSWORD", "hunter2"), never, apply).refusal())
                .contains("Cannot connect", "SQLState 28")
                .doesNotContain("hunter2");
        apply[5] += separator() + "password=" + password;
        Run.with(Map.of(), never, apply).exited(0);
    }

    /** Cuts a COMMIT, before or after it lands, and keeps the server away until the driver gives up. */
    private String idOfUnsettledCommit(boolean lands) throws SQLException {
        var properties = new Properties();
        properties.putAll(
                Map.of("user", server.user().name(), "password", server.user().password(), "rideout.deadline", "1s"));
        try (FaultProxy proxy = FaultProxy.before(server);
                Connection connection = DriverManager.getConnection(
                        server.url(proxy.port(), database).replace("jdbc:", "jdbc:rideout:"), properties);
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(false);
            statement.executeUpdate("INSERT INTO notes VALUES (1)");
            RequestMatcher commit = RequestMatcher.commitOf("notes").and(request -> {
                proxy.refuse();
                return true;
            });
            Fault fault = lands ? proxy.dropReply(commit, 1) : proxy.dropRequest(commit, 1);

            SQLException error = catchThrowableOfType(SQLException.class, connection::commit);

            assertThat(fault.fired()).isOne();
            assertThat(error.getSQLState()).isEqualTo("08007");
            Matcher id = Pattern.compile("rideout outcome ([\\w.-]+\\d)").matcher(error.getMessage());
            assertThat(id.find()).as(error.getMessage()).isTrue();
            return id.group(1);
        }
    }

    private void execute(String sql) throws SQLException {
        String scripts = vendor.equals("mariadb") ? "&allowMultiQueries=true" : "";
        try (Connection connection = DriverManager.getConnection(
                        url + scripts, server.user().name(), server.user().password());
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }
}
