package dev.rideout.simulator.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.simulator.page.Browser;
import dev.rideout.simulator.page.Page;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportPageTest {
    private static final String HOSTILE = "</script><img src=x onerror=\"window.hacked=1\">{a|b}";

    @Test
    void aPageDrawsEachOutageAndKeepsTheJournalsTextAsText(@TempDir Path folder) throws IOException {
        Path journal = folder.resolve("app.jsonl");
        Service.database(journal, "shop", "preset=classic-ha", "max-waiting=100")
                .outage(20_000);
        Service.database(journal, "shop").idle(300).outage(19_700);
        Service.withoutProbe(journal, HOSTILE)
                .idle(60_000)
                .emit((name, at) -> new Event.GaveUp(name, at, 1, Duration.ZERO, Event.GaveUp.Reason.DEADLINE, HOSTILE))
                .outage(5000);
        Service.database(journal, "stock")
                .idle(120_000)
                .lose(999_000)
                .work(1000)
                .idle(200_000);
        Page page = Page.titled("Outage report");
        OutageReport.read(List.of(journal)).drawOn(page);
        Path html = folder.resolve("report.html");
        page.write(html);

        try (Browser browser = Browser.start()) {
            for (Browser.Scheme scheme : Browser.Scheme.values()) {
                browser.open(html, scheme);

                assertThat(browser.text())
                        .contains("Outage 1: shop", "Outage 2: " + HOSTILE, HOSTILE + " (deadline)", "Outage 3: stock")
                        .contains("reconnecting", "ramp limit", "shed", "server returned", "still going", "thinned");
                assertThat(browser.plotsDrawn()).isEqualTo(12);
                assertThat(browser.run("return window.hacked === undefined && document.images.length === 0"))
                        .isEqualTo(true);
                assertThat(browser.consoleErrors()).isEmpty();
                assertThat(browser.requests()).isEmpty();
                browser.screenshot(Path.of("target/screenshots/report-" + scheme + ".png"));
            }
        }
    }
}
