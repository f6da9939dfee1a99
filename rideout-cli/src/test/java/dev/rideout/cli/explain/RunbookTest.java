package dev.rideout.cli.explain;

import static dev.rideout.cli.explain.WarningsTest.explain;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.cli.Run;
import dev.rideout.jdbc.RideoutDriver;
import dev.rideout.simulator.page.Browser;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.commonmark.parser.Parser;
import org.commonmark.renderer.html.HtmlRenderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RunbookTest {
    private static final String MERMAID = "META-INF/resources/webjars/mermaid/11.6.0/dist/mermaid.min.js";
    private static final String URL = "jdbc:rideout:postgresql://db1,db2:5433/shop?password=a@b&rideout.preset=classic"
            + "&rideout.replicas=db3,db4&rideout.max-replica-lag=PT3S&rideout.guard=required&rideout.stall-after=4s"
            + "&rideout.journal=logs/db.jsonl&rideout.jmx=true&rideout.alert-webhook=https://hooks.example/x";

    private static String html(String markdown) {
        return HtmlRenderer.builder().build().render(Parser.builder().build().parse(markdown));
    }

    @Test
    void aDatabasesRunbookFollowsItsUrl() {
        assertThat(explain("database", "max-concurrent=7", "--runbook", "--url", URL)
                        .out())
                .startsWith("# Runbook: `postgresql://db1,db2:5433/shop`")
                .contains(
                        "**40s**, the deadline",
                        "| The server refuses connections | 31s |",
                        "`db3` or `db4`",
                        "`stall-after=4s`",
                        "guard is required",
                        "pools 7 connections",
                        "rideout outcome ID",
                        "rideout report logs/db.jsonl --html",
                        "JMX is on",
                        "| `deadline` | `40s` | the preset |",
                        "| `max-concurrent` | `7` | `--set` |",
                        "| `alert-webhook` | `(hidden)` | `--url` |")
                .doesNotContain("## Warnings", "hooks.example");
        assertThat(Run.of("explain", "--runbook").out())
                .contains("No journal is set", "JMX is off", "**Replica.** Off");
    }

    @Test
    void otherDependenciesGetTheirOwnErrors() {
        assertThat(explain("http", "deadline=1m", "--runbook").out())
                .contains("only the client's own timeout ends | 60s |")
                .doesNotContain("Every attempt hangs");
        assertThat(explain("http", "attempt-timeout=45s", "--runbook").out()).contains("| Every attempt hangs | 45s |");
        assertThat(explain("http", "deadline=1m attempt-timeout=10s", "--runbook")
                        .out())
                .contains("NotSentException", "Idempotency-Key", "| Every attempt hangs | 30.15s |")
                .doesNotContain("SQLState", "prober");
        assertThat(explain("other", "deadline=1m", "--runbook").out())
                .contains("CircuitOpenException", "timeLeft()", "| Every attempt hangs | 60s |")
                .doesNotContain("SQLState", "NotSentException");
    }

    @Test
    void aUsersTextStaysText() {
        String hostile = "a`` <img src=x> [l](u) *b* | '\n# h\n```";
        String plain = Run.of("explain", "--runbook", "--set", "journal=j", "--set", "stateless-routines=r")
                .out();
        String marked = Run.of(
                        "explain", "--runbook", "--set", "journal=" + hostile, "--set", "stateless-routines=" + hostile)
                .exited(0)
                .out();

        assertThat(html(marked)).contains("&lt;img src=x&gt; [l](u) *b*");
        assertThat(html(marked).replaceAll("<code>[^<]*</code>", ""))
                .isEqualTo(html(plain).replaceAll("<code>[^<]*</code>", ""));
        assertThat(marked.lines().filter(line -> line.startsWith("| `journal`")))
                .singleElement()
                .satisfies(row -> assertThat(row.split("\\|", -1)).hasSize(5));
    }

    @Test
    void theDriversKeysAndDefaultsAreThoseOfItsManual() throws IOException {
        String manual = Files.readString(Path.of("../docs/jdbc.md"));

        DriverKeys.DEFAULTS.forEach(
                (key, value) -> assertThat(manual).containsPattern("`" + key + "` \\|[^|]*`" + value + "` \\|"));
        assertThat(RideoutDriver.policy(DriverKeys.DEFAULTS)).isEqualTo(RideoutDriver.policy(Map.of()));
    }

    @Test
    void mermaidDrawsEveryLabelOfEveryDiagram(@TempDir Path folder) throws IOException {
        try (InputStream script = ClassLoader.getSystemResourceAsStream(MERMAID)) {
            Files.copy(script, folder.resolve("mermaid.js"));
        }
        Path page = Files.writeString(
                folder.resolve("page.html"),
                "<!doctype html><meta charset=utf-8><script src=mermaid.js></script><body>");
        List<Run> runbooks = List.of(
                explain("database", "preset=none", "--runbook"),
                explain("database", "max-concurrent=7 max-waiting=20", "--runbook", "--url", URL),
                explain("http", "max-concurrent=20 max-attempts=30 backoff=fibonacci", "--runbook"),
                explain("other", "max-attempts=1 open-after=2s", "--runbook"));

        try (Browser browser = Browser.start()) {
            browser.open(page);
            for (int i = 0; i < runbooks.size(); i++) {
                String markdown = runbooks.get(i).out();
                List<String> labels = Pattern.compile("\"([^\"]+)\"")
                        .matcher(markdown.split("```", -1)[1])
                        .results()
                        .map(label -> label.group(1).replace("<br/>", ""))
                        .toList();

                assertThat(draw(browser, html(markdown)))
                        .hasSizeGreaterThan(12)
                        .containsExactlyInAnyOrderElementsOf(labels);
                browser.screenshot(Path.of("target/screenshots/runbook-" + i + ".png"));
            }
            assertThat(browser.consoleErrors()).isEmpty();
            assertThat(draw(browser, html("```mermaid\nflowchart TD\n a[\"x --> b\n```")))
                    .singleElement()
                    .asString()
                    .contains("Parse error");
        }
    }

    /** The labels that take up room in the picture, or else Mermaid's complaint. */
    private static List<String> draw(Browser browser, String html) {
        Object labels = browser.run("""
                const page = new DOMParser().parseFromString(arguments[0], 'text/html');
                return mermaid.render('drawn', page.querySelector('.language-mermaid').textContent).then(({svg}) => {
                    document.body.innerHTML = svg;
                    return [...document.querySelectorAll('span.nodeLabel, span.edgeLabel')]
                        .filter(label => label.textContent && label.getBoundingClientRect().width > 0)
                        .map(label => label.textContent);
                }, error => [error.message]);
                """, html);
        return ((List<?>) labels).stream().map(String::valueOf).toList();
    }
}
