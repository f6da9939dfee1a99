package dev.rideout.cli.relay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.rideout.cli.Run;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class RelayFileTest {
    private static final Map<String, String> ENVIRONMENT =
            Map.of("SECRET", "hunter2", "EMPTY", "", "ODD", "a: [b, ${SECRET}] # $1 \\");
    private static final String PASSWORD = "password: hunter2";
    private static final String HTTP = "http: {url: 'http://127.0.0.1/hunter2'}";
    private static final String CLEAN = """
            database:
              url: jdbc:postgresql://127.0.0.1/shop
              password: hunter2
            lease: 3s
            destinations:
              audit:
                http: {url: 'http://127.0.0.1/hunter2'}
                topics: [orders]
            """;

    @TempDir
    Path folder;

    static Stream<Arguments> mistakes() {
        String url = "postgresql://127.0.0.1/shop";
        String topics = "topics: [orders]";
        return Stream.of(
                arguments("lease", "leese", "4: leese: Unknown key. Did you mean lease?"),
                arguments("3s", "3s\nlease: 4s", "5: lease: Duplicate key, first given on line 4"),
                arguments("3s", "${SECRET}", "4: lease: Expected a duration"),
                arguments("3s", "199ms", "4: lease: Expected a duration from 200ms to 1h"),
                arguments("lease: 3s", "monitor: 9000", "4: monitor: Expected off, or keys"),
                arguments("lease: 3s", "monitor: {port: 65536}", "4: monitor.port: Expected a port"),
                arguments("lease: 3s", "monitor: {host: '0.0.0.0:80'}", "4: monitor.host: Expected an address"),
                arguments("lease: 3s", "monitor: {token: hunter2}", "4: monitor.token: A token has 16"),
                arguments("lease: 3s", "alerts: {webhook: 'http://a/ hunter2'}", "4: alerts.webhook: Expected an http"),
                arguments("lease: 3s", "alerts: {webhook: hunter2}", "4: alerts.webhook: An alert webhook needs"),
                arguments("lease: 3s", "source: log", "4: source: Unknown value."),
                arguments("  url: jdbc:" + url + "\n", "", "1: database: The key url is missing"),
                arguments(url, "sqlite:hunter2", "2: database.url: The URL must start with"),
                arguments(url, "postgresql://app:hunter2@127.0.0.1/shop", "2: database.url: A JDBC URL takes no user@"),
                arguments(url, "postgresql://127.0.0.1:x/shop?password=hunter2", "2: database.url: The driver can't"),
                arguments(url, "mysql://127.0.0.1:x/shop?password=hunter2", "2: database.url: The driver can't"),
                arguments(url, url + "?rideout.dedline=1s", "2: database.url: Unknown setting 'dedline'"),
                arguments(PASSWORD, "schema: Shop", "3: database.schema: Expected up to 63"),
                arguments(PASSWORD, "password: ${UNSET}", "3: database.password: The variable UNSET is not set"),
                arguments(PASSWORD, "password: a${hunter2", "3: database.password: Write ${NAME}"),
                arguments(PASSWORD, "password: ${A:-${SECRET}}", "3: database.password: Write ${NAME}"),
                arguments(PASSWORD, "password: #hunter2", "3: database.password: No value"),
                arguments(PASSWORD, "password: !hunter2 x", "3: database.password: Tags"),
                arguments(PASSWORD, "password: [hunter2]", "3: database.password: Expected one value"),
                arguments(PASSWORD, "password=hunter2: x", "3: database: A key has"),
                arguments(PASSWORD, "password: *hunter2", "3: Bad YAML at column 13. An alias"),
                arguments(PASSWORD, "password: @hunter2", "3: Bad YAML at column 13. Put a value in single quotes"),
                arguments(PASSWORD, "password: \"\\Uhunter22\"", "3: Bad YAML at column 16. A backslash"),
                arguments(
                        PASSWORD, "password: \"hunter2", "9: Bad YAML at column 1, in what starts on line 3. A quote"),
                arguments(PASSWORD, "password: hunter2\0", "3: The line holds a control character"),
                arguments(PASSWORD, "<<: {user: app}", "3: database: Merge keys"),
                arguments("  " + PASSWORD, "\t" + PASSWORD, "3: Bad YAML at column 1. YAML allows no tab"),
                arguments("  " + PASSWORD, "\u00a0 " + PASSWORD, "3: A key holds an invisible character"),
                arguments("lease: 3s", "---", "4: Bad YAML at column 1, in what starts on line 1. A second document"),
                arguments("3s", "[".repeat(5000), "Nested more than 10 deep"),
                arguments("3s", "[&a [x]" + ", *a".repeat(101) + "]", "More than 100 aliases"),
                arguments("3s", "&a [*a]", "4: lease: Expected one value"),
                arguments(
                        "orders", "&a " + "x".repeat(99_000) + ", *a".repeat(50), "8: destinations.audit.topics: With"),
                arguments("3s", "3s\n#" + "x".repeat(256 * 1024), " The file is larger than 256 KiB"),
                arguments(CLEAN, "# nothing\n", "1: The file is empty"),
                arguments(CLEAN, "```yaml\n" + CLEAN + "```\n", "1: Remove this Markdown fence"),
                arguments(PASSWORD, "password:\u00a0hunter2", "3: An invisible character"),
                arguments("audit", "jobs", "6: destinations.jobs: Expected up to 64"),
                arguments(HTTP, "max-in-flight: 1", "6: destinations.audit: Expected exactly one of"),
                arguments(topics, "kafka: {}", "6: destinations.audit: Expected exactly one of"),
                arguments(topics, "topics: orders", "8: destinations.audit.topics: Expected a list"),
                arguments(topics, "topics: []", "8: destinations.audit.topics: Name at least one"),
                arguments(topics, "max-in-flight: 1e3", "8: destinations.audit.max-in-flight: Expected a number"),
                arguments(topics, "on-dead-letter: go", "8: destinations.audit.on-dead-letter: Unknown value"),
                arguments(
                        topics,
                        "policy: {max-atempts: 1}",
                        "policy.max-atempts: Unknown key. Did you mean max-attempts?"),
                arguments(topics, "policy:\n      jitter: x", "9: destinations.audit.policy.jitter: Expected one of"),
                arguments(HTTP, "http: {url: ${SECRET}}", "7: Bad YAML at column 18. A comma"),
                arguments(HTTP, "http: {secret: ab,hunter2}", "7: destinations.audit.http: An entry has no value"),
                arguments(
                        HTTP,
                        "http: {header: x}",
                        "7: destinations.audit.http.header: Unknown key. Did you mean headers?"),
                arguments(
                        HTTP,
                        "http:\n      url: http://a:hunter2@127.0.0.1/",
                        "8: destinations.audit.http.url: url must"),
                arguments(
                        HTTP,
                        "http:\n      url: http://127.0.0.1/\n      headers:\n        X-Key: ' hunter2'",
                        "10: destinations.audit.http.headers.X-Key: header"),
                arguments(HTTP, "rabbitmq: {uri: 'amqp://a:hunter2@'}", "7: destinations.audit.rabbitmq.uri: uri must"),
                arguments(HTTP, "rabbitmq: {exchnge: a}", "rabbitmq.exchnge: Unknown key. Did you mean exchange?"),
                arguments(HTTP, "kafka: {bootstrap.server: a}", "Did you mean bootstrap.servers?"),
                arguments(
                        HTTP,
                        "kafka:\n      bootstrap.servers: 127.0.0.1:9092\n      linger.ms: hunter2",
                        "9: destinations.audit.kafka.linger.ms: The Kafka setting"));
    }

    @ParameterizedTest(name = "{2}")
    @MethodSource("mistakes")
    void aMistakeGetsOneLineWithItsPlaceAndNoSecret(String right, String wrong, String message) throws IOException {
        Path file = write(CLEAN.replace(right, wrong));

        assertThat(check(file, ENVIRONMENT).refusal())
                .startsWith("rideout: " + file + ":")
                .contains(message)
                .doesNotContain("hunter2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0123", "no", "1e3", "null", "~", "0x1F", "2024-01-01", "1_000", "a$b$$c"})
    void aScalarIsTakenAsTyped(String text) throws IOException {
        assertThat(password(text)).isEqualTo(text);
    }

    @Test
    void aVariableIsFilledInOnceAndStaysText() throws IOException {
        assertThat(password("${ODD}")).isEqualTo(ENVIRONMENT.get("ODD"));
        assertThat(password("${UNSET:-a}/${EMPTY:-b}/${SECRET:-c}/${EMPTY}/${UNSET:-}/$${SECRET}"))
                .isEqualTo("a/b/hunter2///${SECRET}");
    }

    @Test
    void aFileFromWindowsReadsAsACleanOne() throws IOException {
        String text = "\uFEFF\r\n" + CLEAN.replace("\n", "\r\n\r\n");
        for (var charset : List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE)) {
            RelayFile file = RelayFile.read(Files.writeString(folder.resolve("a.yaml"), text, charset), Map.of());

            assertThat(file.database().login().password()).isEqualTo("hunter2");
            assertThat(file.lease()).contains(Duration.ofSeconds(3));
        }
    }

    @Test
    void aFileThatCannotBeReadIsNamedWithTheCause() throws IOException {
        Path latin = Files.writeString(folder.resolve("a.yaml"), CLEAN + "# café\n", StandardCharsets.ISO_8859_1);

        assertThat(check(latin, Map.of()).refusal()).contains("a.yaml", "not UTF-8");
        assertThat(check(folder.resolve("b.yaml"), Map.of()).refusal()).contains("b.yaml: No such file");
    }

    @Test
    void everyFileInTheManualAndTheHelpPassesTheCheck() throws IOException {
        List<String> files = Stream.concat(
                        Pattern.compile("(?s)```yaml\n(.*?)```")
                                .matcher(Files.readString(Path.of("../docs/relay.md")))
                                .results()
                                .map(block -> block.group(1)),
                        Stream.of(Run.of("relay", "--help").exited(0).out().split("A small file:", -1)[1]))
                .toList();

        assertThat(files).hasSizeGreaterThan(2);
        for (String text : files) {
            Run run = check(
                    write(text),
                    Map.of(
                            "DB_PASSWORD",
                            "a",
                            "MQ_PASSWORD",
                            "b",
                            "AUDIT_TOKEN",
                            "c",
                            "ALERT_URL",
                            "http://127.0.0.1/"));
            assertThat(run.exited(0).out()).contains("is fine", "events (kafka)");
        }
    }

    private String password(String typed) throws IOException {
        return RelayFile.read(write(CLEAN.replace(PASSWORD, "password: " + typed)), ENVIRONMENT)
                .database()
                .login()
                .password();
    }

    private Path write(String text) throws IOException {
        return Files.writeString(folder.resolve("relay.yaml"), text);
    }

    private static Run check(Path file, Map<String, String> environment) {
        return Run.with(environment, prompt -> Optional.empty(), "relay", "--check", file.toString());
    }
}
