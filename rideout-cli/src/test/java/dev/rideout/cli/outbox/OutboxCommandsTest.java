package dev.rideout.cli.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import dev.rideout.cli.Shop;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Status;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code rideout outbox} and {@code rideout dead}. */
class OutboxCommandsTest {
    private static final String ODD = "a\033[2J\u009b\u202e\nb";
    private static final String SPELLED = "a\\u001b[2J\\u009b\\u202e\\u000ab";
    private static final String OBEYED = "[\\p{Cc}\\p{Cf}&&[^\\n]]";

    @TempDir
    Path folder;

    private Shop shop;
    private Path file;
    private String text;
    private String binary;

    @BeforeEach
    void open() throws Exception {
        shop = new Shop("hunter2");
        file = shop.file(folder, "topics: [orders, refunds]");
    }

    @AfterEach
    void close() throws Exception {
        shop.close();
    }

    /** Leaves two dead letters, a message behind the first, and one that nobody wants. */
    private void park() throws Exception {
        List<String> ids = shop.add(
                Message.to("orders").key(ODD).header("trace", "t1").payload("bad café"),
                Message.to("refunds").payload(new byte[] {'b', 'a', 'd', -1}),
                Message.to("orders").key(ODD).payload("next"),
                Message.to(ODD).payload("lost"));
        text = ids.get(0);
        binary = ids.get(1);
        shop.once(file).exited(1);
    }

    @Test
    void statusCountsWhatWaits() throws Exception {
        park();

        assertThat(shop.run("outbox", "status").exited(0).out())
                .containsPattern("audit +1 +\\S.* +1 +2 +0 +orders, refunds")
                .contains(SPELLED)
                .doesNotContainPattern(OBEYED);
        Run run = shop.run("outbox", "status", "--json").exited(0);
        assertThat(run.out()).doesNotContainPattern(OBEYED);
        assertThat(run.json().at("/destinations/0").toString())
                .contains("\"backlog\":1,", "\"parked_keys\":1,", "\"dead_letters\":2,");
        assertThat(run.json().at("/unwanted/0/topic").asText()).isEqualTo(ODD);
    }

    @Test
    void statusShowsJobs() {
        var report = new StatusReport(
                new Status(List.of(), List.of(), List.of(new Status.Jobs(ODD, 3, 2, 1, Duration.ofMinutes(61)))));
        var out = new StringWriter();

        report.print(new PrintWriter(out));

        assertThat(out.toString()).contains(SPELLED).containsPattern("3 +1h 1m +2 +1");
        assertThat(report.json().at("/jobs/0/overdue_ms").asLong()).isEqualTo(3_660_000);
    }

    @Test
    void onlyShowPrintsPayloadsAndDetails() throws Exception {
        park();

        for (Run list : List.of(shop.run("dead", "list"), shop.run("dead", "list", "--json"))) {
            assertThat(list.exited(0).out())
                    .contains(text, binary, "422")
                    .doesNotContain("bad caf", "thanks", "trace")
                    .doesNotContainPattern(OBEYED);
        }
        assertThat(shop.run("dead", "list", "--topic", "refunds").out())
                .contains(binary)
                .doesNotContain(text);
        assertThat(shop.run("dead", "list", "--limit", "1").err()).contains("may be more");
        assertThat(shop.run("dead", "show", text).exited(0).out())
                .contains("bad café", "thanks", "trace: t1", SPELLED)
                .doesNotContainPattern(OBEYED);
        JsonNode shown = shop.run("dead", "show", binary, "--json").json().get(0);
        assertThat(shown.get("payload_encoding").asText()).isEqualTo("base64");
        assertThat(shown.get("payload").asText()).isEqualTo("YmFk/w==");
    }

    @Test
    void aRetriedLetterArrivesBeforeWhatWaitedAndADiscardedOneNever() throws Exception {
        park();
        shop.mended = true;

        assertThat(shop.run("dead", "retry", text, text).exited(0).out()).contains("1 dead letter.");
        assertThat(shop.run("dead", "discard", "--all", "--destination", "audit", "--json")
                        .json())
                .hasToString("{\"discarded\":1}");
        shop.once(file).exited(0);

        assertThat(shop.received).containsExactly("bad café", "next");
    }

    @Test
    void aPendingMessageIsParkedByItsId() throws Exception {
        park();
        String waiting =
                shop.add(Message.to("orders").key(ODD).payload("unwelcome")).get(0);
        shop.once(file).exited(0);

        assertThat(shop.run("dead", "park").refusal()).contains("Give the message's id");
        assertThat(shop.run("dead", "park", text).refusal()).contains("Nothing was changed");
        assertThat(shop.run("dead", "park", waiting, "--carry-on", "--json").json())
                .hasToString("{\"parked\":1}");

        assertThat(shop.run("dead", "show", waiting).exited(0).out())
                .contains("Parked by an operator", "unwelcome")
                .containsPattern("holds its key +no");
    }

    @Test
    void anUnclearOrUnmatchedChoiceChangesNothing() throws Exception {
        park();

        assertThat(shop.run("dead", "discard").refusal()).contains("--all");
        assertThat(shop.run("dead", "retry", text, "--all").refusal()).contains("not both");
        assertThat(shop.run("dead", "discard", text, "nope").refusal()).contains("'nope'", "Nothing was changed");
        assertThat(shop.run("dead", "discard", text, "--topic", "refunds").refusal())
                .contains("filters");
        assertThat(shop.run("dead", "discard", "--all", "--destination", "audi").refusal())
                .contains("mean audit");
        assertThat(shop.run("dead", "show", "nope").refusal()).contains("No dead letter");
        assertThat(shop.run("dead", "list", "--json").json()).hasSize(2);
    }

    @Test
    void messagesAreDroppedOnlyWhenThatIsAskedFor() throws Exception {
        park();

        assertThat(shop.run("outbox", "remove", "audit").refusal()).contains("has 3", "--discard");
        assertThat(shop.run("outbox", "topics", "audit", "orders", "new").refusal())
                .contains("has 1", "--discard");
        assertThat(shop.run("outbox", "topics", "audit", "orders", "new", "--discard")
                        .exited(0)
                        .out())
                .contains("takes orders, new", "1 message.");
        assertThat(shop.run("outbox", "remove", "audit", "--discard").exited(0).out())
                .contains("2 messages");
        assertThat(shop.run("outbox", "discard", "--topic", ODD).exited(0).out())
                .contains("1 unwanted message");
        assertThat(shop.run("outbox", "status", "--json").json())
                .hasToString("{\"destinations\":[],\"unwanted\":[],\"jobs\":[],\"slots\":[]}");
    }

    @Test
    void noCommandInstallsAnOutbox() throws Exception {
        assertThat(shop.run("outbox", "status").refusal()).contains("no outbox in the schema rideout");
        assertThat(shop.run("dead", "list").refusal()).contains("no outbox");

        shop.run("schema", "--apply", "--schema", "other").exited(0);

        assertThat(shop.run("dead", "list", "--schema", "other").exited(0).out())
                .contains("No dead letters");
        assertThat(shop.run("dead", "list").refusal()).contains("no outbox");
    }

    @Test
    void eachCommandHasHelp() {
        assertThat(Run.of("dead").refusal()).contains("rideout dead --help");
        assertThat(Run.of("outbox", "topics", "--help").exited(0).out()).contains("NAME TOPIC...", "--json");
    }
}
