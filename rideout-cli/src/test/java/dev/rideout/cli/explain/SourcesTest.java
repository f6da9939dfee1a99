package dev.rideout.cli.explain;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In the tables, ~ stands for a line break. */
class SourcesTest {
    @TempDir
    Path folder;

    private Run explain(String extension, String text, String... more) throws IOException {
        Path file = Files.writeString(folder.resolve("settings." + extension), text.replace('~', '\n'));
        return Run.with(
                Map.of("WAIT", "20s"),
                prompt -> Optional.empty(),
                Stream.concat(Stream.of("explain", "--json", "--file", file.toString()), Stream.of(more))
                        .toArray(String[]::new));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            properties | deadline=20s~reconnect.backoff=1s,2s
            properties | \uFEFFrideout.deadline : 20s ~server.port=80~rideout.reconnect.backoff=1s, 2s
            yml        | deadline: 20s~reconnect.backoff: 1s,2s
            yaml       | deadline: ${WAIT}~reconnect:~  backoff: [1s, 2s]
            yml        | rideout:~  deadline: ${NOT_SET:20s}~  reconnect: {backoff: '1s,2s'}~paths: {'/**': , x: [{a: b}]}
            yml        | spring.datasource:~  url: jdbc:rideout:mariadb://${HOST}/a?password=${PW}&rideout.deadline=20s&rideout.reconnect.backoff=1s,2s
            yml        | spring.datasource:~  url: ${URL:jdbc:rideout:h2:mem:a;rideout.deadline=20s}~  hikari.data-source-properties:~    '[rideout.deadline]': 1s~    rideout.reconnect.backoff: 1s,2s
            properties | spring.datasource.url=jdbc:rideout:h2:mem:a;rideout.deadline=${app.wait};rideout.reconnect.backoff=1s,2s~app.wait=${WAIT}
            yml        | spring.datasource.url: jdbc:postgresql://db/a~rideout:~  jdbc: {deadline: 20s, reconnect.backoff: [1s, 2s]}~  http.deadline: 1s
            properties | spring.datasource.url=${URL}~rideout.jdbc.deadline=1s~rideout.datasources.data-source.Deadline=20s~rideout.jdbc.reconnect.backoff=1s,2s
            properties | rideout.enabled=false~rideout.jdbc.max-attempts=9~spring.datasource.url=jdbc:rideout:h2:mem:a;rideout.deadline=20s;rideout.reconnect.backoff=1s,2s
            properties | jdbcUrl=jdbc:rideout:postgresql://db/a?rideout.deadline=20s~dataSource.rideout.reconnect.backoff=1s,2s~password=x
            """)
    void everyLayoutGivesTheSamePolicy(String extension, String text) throws IOException {
        JsonNode expected = Run.of("explain", "--json", "--set", "deadline=20s", "--set", "reconnect.backoff=1s,2s")
                .json();

        assertThat(explain(extension, text).exited(0).json().get("settings")).isEqualTo(expected.get("settings"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            properties | deadline=1s~deadline=2s                        | deadline is given twice
            yml        | reconnect.jitter: none~reconnect: {jitter: full} | :2: reconnect.jitter is given twice
            properties | rideout.deadline=1s~rideout.Deadline=2s        | disagree
            yml        | rideout.deadline: 1s~max-attempts: 2           | write it as rideout.max-attempts
            yml        | a: jdbc:rideout:h2:mem:a~b: jdbc:rideout:h2:mem:b | URLs in a and b
            yml        | deadline: 1s~---~deadline: 2s                  | second document
            properties | deadline=1s~#---~max-attempts=2                | second document
            yml        | a: &a {b: c}~rideout: {<<: *a}                 | Merge keys
            yml        | a: &a {b: *a}                                  | aliases filled in
            properties | spring.datasource.url=jdbc:h2:mem:hunter2      | doesn't start with jdbc:rideout:
            properties | spring.datasource.url=${URL}                   | variable that is not set
            properties | spring.application.name=shop                   | neither spring.datasource.url
            yml        | deadline: ${NOT_SET}                           | deadline needs a variable
            yml        | max-atempts: 2                                 | :1: Unknown setting 'max-atempts'. Did you mean max-attempts?
            yml        | deadline: hunter2                              | Bad value for deadline: expected a duration
            yml        | rideout.jdbc: {enabled: false}                 | rideout.jdbc.enabled is false
            yml        | rideout.jdbc: {dedline: 1s}                    | Did you mean deadline?
            yml        | rideout: {enabled: true, jbdc.deadline: 1s}    | Did you mean rideout.jdbc?
            properties | rideout.enabled=true~spring.datasource.url=jdbc:oracle:thin:a/hunter2@db | no policy is in force
            properties | hunter2                                        | A key has no value
            properties | # nothing                                      | no settings
            conf       | deadline=1s                                    | ends in .properties
            properties | u=jdbc:rideout:mysql://a/b?x=hunter2;rideout.deadline=1s | wrong separator
            """)
    void whatIsAmbiguousOrWrongIsRefused(String extension, String text, String complaint) throws IOException {
        assertThat(explain(extension, text).refusal())
                .contains("settings." + extension, complaint)
                .doesNotContain("hunter2");
    }

    @Test
    void flagsWinOverTheUrlAndTheUrlOverTheFile() throws IOException {
        JsonNode settings = explain(
                        "yml",
                        "deadline: bad~max-attempts: 7~max-delay: 7s",
                        "--url",
                        "jdbc:rideout:postgresql://db/a?rideout.deadline=8s&rideout.max-attempts=8",
                        "--set",
                        "deadline=9s")
                .exited(0)
                .json()
                .get("settings");

        assertThat(Stream.of("max-delay", "max-attempts", "deadline")
                        .map(key -> settings.get(key).asText()))
                .containsExactly("7s", "8", "9s");
    }

    @Test
    void eachPartOfTheStarterHasItsOwnPolicy() throws IOException {
        String text = """
                spring.datasource.url: jdbc:postgresql://db/shop
                rideout:
                  jdbc.maxAttempts: 4
                  datasources.reports.max-attempts: 5
                  http: {max_attempts: 6, services.pay.endpoints: ['http://a'], generate-keys-for: 'http://pay'}
                  dependencies: {mail.max-attempts: 7, card-payments.max-attempts: 8}
                """;
        var attempts = Map.of(
                "--for database",
                "4",
                "--name reports",
                "5",
                "--for http",
                "6",
                "--for other --name cardPayments",
                "8");
        for (var expected : attempts.entrySet()) {
            JsonNode json = explain("yml", text, expected.getKey().split(" ", -1))
                    .exited(0)
                    .json();
            assertThat(json.at("/settings/max-attempts").asText()).isEqualTo(expected.getValue());
        }
        assertThat(explain("yml", text, "--for", "other").refusal()).contains("one of card-payments, mail");
        assertThat(explain("yml", text, "--name", "report").refusal()).contains("Did you mean reports?");
    }

    @Test
    void aKeyThatSpringWouldNotHandToTheDriverCountsOnlyForOtherDependencies() throws IOException {
        String text = "spring.datasource.url: jdbc:rideout:h2:mem:a~rideout.deadline: 20s";
        JsonNode database = explain("yml", text).json();

        assertThat(database.at("/settings/deadline").asText()).isEqualTo("30s");
        assertThat(database.at("/notes/0").asText()).contains(":2: rideout.deadline is not counted");
        assertThat(explain("yml", text, "--for", "http")
                        .json()
                        .at("/settings/deadline")
                        .asText())
                .isEqualTo("20s");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "postgresql://db/shop?user=hunter2&password=hunter2&sslpassword=hunter2",
                "postgresql://hunter2:hunter2@db/shop",
                "postgresql://app:x@hunter2/hunter2?hunter2@db/shop",
                "postgresql://hunter2:1?x@db/shop",
                "mysql://address=(host=db)(user=hunter2)(password=hunter2)/shop",
                "h2:tcp://db/shop;USER=hunter2;PASSWORD=hunter2",
                "mariadb://db/shop?rideout.alert-webhook=https://hooks.example/hunter2?a=b&token=hunter2",
                "mariadb://db/shop?rideout.alert-webhook=hunter2",
                "mariadb://db/shop?rideout.journal=j;password=hunter2",
                "mariadb://db/shop?rideout.journal=j;rideout.alert-webhook=https://hooks.example/hunter2",
                "mariadb://db/shop?rideout.deadline=1s;token=hunter2",
                "oracle:thin:app/hunter2@db"
            })
    void noSecretIsPrinted(String url) {
        for (String format : List.of("--json", "--runbook")) {
            Run run = Run.of("explain", format, "--url", "jdbc:rideout:" + url);

            assertThat(run.out() + run.err()).isNotEmpty().doesNotContain("hunter2");
        }
    }
}
