package dev.rideout.cli.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import dev.rideout.testkit.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportCommandTest {
    private static final String LINE = """
            {"v":1,"at":"2026-03-04T05:06:07Z","process":"1@h","dependency":"a\\u001b[2J\\u202e\\nb",\
            "event":"connection-lost","cause":"\\u0007\\u009b"}
            """;

    @TempDir
    Path folder;

    private static void awaitIn(Path journal, String text) {
        await().atMost(Duration.ofMinutes(2))
                .until(() -> Files.exists(journal) && Files.readString(journal).contains(text));
    }

    @Test
    void aKilledDatabaseIsReportedWithSettingsThatTheDriverTakes() throws Exception {
        Path journal = folder.resolve("app.jsonl");
        Path html = folder.resolve("report.html");
        try (var server = PostgresServer.launch()) {
            String url = server.url().replace("jdbc:", "jdbc:rideout:");
            url += url.contains("?") ? "&" : "?";
            String slow = url + "rideout.reconnect.backoff=10ms,2s&rideout.reconnect.jitter=none&rideout.deadline=2m"
                    + "&rideout.open-after=2m&rideout.journal=" + journal;
            try (Connection connection = DriverManager.getConnection(
                            slow, server.user().name(), server.user().password());
                    Statement statement = connection.createStatement()) {
                statement.execute("CREATE TABLE orders (id int)");
                connection.setAutoCommit(false);
                statement.executeUpdate("INSERT INTO orders VALUES (1)");
                server.kill();
                var insert = new FutureTask<>(() -> statement.executeUpdate("INSERT INTO orders VALUES (2)"));
                new Thread(insert).start();
                awaitIn(journal, "probe-failed");
                server.start();
                assertThat(insert.get(2, TimeUnit.MINUTES)).isOne();
                connection.commit();
                awaitIn(journal, "\"to\":\"closed\"");
                awaitIn(journal, "\"replayed\"");
            }

            JsonNode report = Run.of("report", journal.toString(), "--json", "--html", html.toString())
                    .exited(0)
                    .json();

            assertThat(report.get("outages")).hasSize(1);
            JsonNode outage = report.at("/outages/0");
            assertThat(outage.get("state").asText()).isEqualTo("closed");
            assertThat(report.findValues("replayed").stream()
                            .mapToInt(JsonNode::asInt)
                            .sum())
                    .isOne();
            assertThat(outage.at("/counts/probe_failed").asInt()).isPositive();
            assertThat(outage.at("/counts/gave_up").asInt()).isZero();
            assertThat(outage.at("/recovery/backoff_ms/most").asInt()).isGreaterThanOrEqualTo(1900);
            assertThat(Files.readString(html))
                    .contains("Where the time went")
                    .doesNotContain(server.user().password());
            String advice = outage.at("/recommendation/url").asText();
            assertThat(advice).contains("rideout.reconnect.backoff=exponential");
            assertThat(Run.of("report", journal.toString()).exited(0).out()).contains(advice, "Transactions replayed");
            try (Connection advised = DriverManager.getConnection(
                            url + advice, server.user().name(), server.user().password());
                    Statement statement = advised.createStatement();
                    ResultSet rows =
                            statement.executeQuery("SELECT string_agg(id::text, ',' ORDER BY id) FROM orders")) {
                assertThat(rows.next()).isTrue();
                assertThat(rows.getString(1)).isEqualTo("1,2");
            }
        }
    }

    @Test
    void aJournalsTextCannotCommandTheTerminal() throws IOException {
        String journal = Files.writeString(folder.resolve("a"), LINE).toString();

        assertThat(Run.of("report", journal).exited(0).out())
                .contains("a\\u001b[2J\\u202e\\u000ab")
                .matches("[ -~\\r\\n]+");
        assertThat(Run.of("report", journal, "--json").exited(0).out()).matches("[ -~\\r\\n]+");
    }

    @Test
    void badInputIsRefusedInOneLineAndWritesNoPage() throws IOException {
        String html = folder.resolve("page.html").toString();
        String good = Files.writeString(folder.resolve("good"), LINE).toString();
        String wrong = Files.writeString(folder.resolve("wrong"), "hello").toString();
        String newer = Files.writeString(folder.resolve("newer"), LINE.replace(":1,", ":2,"))
                .toString();

        assertThat(Run.of("report").refusal()).contains("JOURNAL");
        assertThat(Run.of("report", wrong, "--html", html).refusal()).contains("not a Rideout journal");
        assertThat(Run.of("report", newer, "--html", html).refusal()).contains("version 2");
        assertThat(Run.of("report", folder.toString()).refusal()).contains("is a folder");
        assertThat(Run.of("report", good + "x").refusal()).contains("There is no file");
        assertThat(Run.of("report", good, "--html", folder.toString()).refusal())
                .contains("is a folder");
        assertThat(Run.of("report", good, "--html", good + "/page.html").refusal())
                .contains("Cannot write");
        assertThat(Path.of(html)).doesNotExist();
    }

    @Test
    void thePageNeverOverwritesAJournal() throws IOException {
        Path journal = Files.writeString(folder.resolve("app.jsonl"), LINE);
        Path empty = Files.createFile(folder.resolve("app.jsonl.1"));
        Path link = Files.createSymbolicLink(folder.resolve("page.html"), empty);

        assertThat(Run.of("report", empty.toString(), "--html", link.toString()).refusal())
                .contains("would overwrite");
        // What the shell makes of: report --html app.jsonl*
        assertThat(Run.of("report", "--html", journal.toString(), empty.toString())
                        .refusal())
                .contains("would overwrite");
        assertThat(journal).hasContent(LINE);
        assertThat(empty).isEmptyFile();
    }
}
