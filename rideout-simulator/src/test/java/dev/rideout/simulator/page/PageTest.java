package dev.rideout.simulator.page;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import dev.rideout.simulator.page.Browser.Scheme;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PageTest {
    /** Sends a plot a mouse event, at a fraction of its width. */
    private static final String POINT = """
            const point = (type, plot, fraction) => {
              const box = plot.getBoundingClientRect();
              plot.dispatchEvent(new PointerEvent(type,
                  {clientX: box.left + box.width * fraction, clientY: box.top + 30, pointerType: 'mouse', bubbles: true}));
            };
            const plots = [...document.querySelectorAll('.plot')];
            """;

    private static Browser browser;

    @TempDir
    Path folder;

    @BeforeAll
    static void start() {
        browser = Browser.start();
    }

    @AfterAll
    static void stop() {
        browser.close();
    }

    @AfterEach
    void nothingWentWrong() {
        assertThat(browser.consoleErrors()).isEmpty();
        assertThat(browser.requests()).isEmpty();
    }

    @Test
    void drawsEveryKindOfChartAndFollowsTheReadersScheme() throws IOException {
        browser.open(write(sample()));
        assertThat(browser.plotsDrawn()).isEqualTo(5);
        assertThat(drawnText()).contains("open", "probes", "patient", "1,250");
        assertThat(fills()).contains("#c8473f").doesNotContain("#e8776e");
        browser.screenshot(Path.of("target/screenshots/page-light.png"));

        browser.prefer(Scheme.DARK);
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(fills()).contains("#e8776e").doesNotContain("#c8473f"));
    }

    @Test
    void fitsAPhone() throws IOException {
        browser.open(write(sample()), Scheme.DARK, 400);
        assertThat(browser.run("return document.documentElement.scrollWidth")).isEqualTo(400L);
        browser.screenshot(Path.of("target/screenshots/page-narrow.png"));
    }

    @Test
    void draggingAcrossOnePanelZoomsThemAll() throws IOException {
        browser.open(write(sample()));
        String starts =
                "return plots.slice(0, 3).map(p => Math.round(echarts.getInstanceByDom(p).getOption().xAxis[0].min))";
        assertThat(browser.run(
                        POINT + "point('pointerdown', plots[1], 0.5); point('pointerup', plots[1], 0.8);" + starts))
                .isEqualTo(List.of(10L, 10L, 10L));
        assertThat(browser.run(POINT + "point('dblclick', plots[0], 0.5);" + starts))
                .isEqualTo(List.of(0L, 0L, 0L));
    }

    @Test
    void givenTextStaysTextEverywhere() throws IOException {
        List<String> names = List.of(
                "</script><img src=x>", "<!--<script>", "{a} {b|c} {@x}", "a\u2028b", "__proto__", "&lt; %s \\ \"'");
        Page page = Page.titled("</title>" + names);
        for (String name : names) {
            Span span = new Span(0, 10, name, Tone.BAD);
            page.heading(name).subheading(name).paragraph(name).note(name).code(name);
            page.figures(List.of(new Figure(name, name))).table(List.of(name), List.of(List.of(name)));
            page.chart(Chart.bars(name, name, Map.of(name, 1.0)));
            page.chart(Chart.titled(name)
                    .x(name)
                    .y(name)
                    .lane(name, List.of(span))
                    .line(name, List.of(new Point(0, 7), new Point(10, 7)))
                    .shade(span));
        }
        browser.open(write(page.paragraph("half a pair: " + (char) 0xd83d)));

        assertThat(browser.run("return document.title")).isEqualTo("</title>" + names);
        for (int i = 0; i < names.size(); i++) {
            String name = names.get(i);
            assertThat(Collections.frequency(texts("h2, h3, p, pre, dt, dd, th, td, b, .unit, .axis, button"), name))
                    .as(name)
                    .isEqualTo(15);
            // A bar's name, a lane's name and a span's label.
            assertThat(Collections.frequency(drawnText(), name.replace('\u2028', ' ')))
                    .as(name)
                    .isEqualTo(3);
            browser.run(POINT + "point('pointermove', plots[arguments[0]], 0.5)", 3 * i + 2);
            assertThat(texts(".tooltip div")).contains(name + ": 7", name + ": " + name + " (0 to 10)");
        }
        assertThat(texts("img, main script:not([type])")).isEmpty();
    }

    @Test
    void thePolicyForbidsRequestsAndOtherScripts() throws IOException {
        Path file = write(Page.titled("Empty"));
        browser.open(file);
        browser.run("""
                document.body.append(Object.assign(document.createElement('script'), {text: 'document.title = "ran"'}));
                return new Promise(done => Object.assign(new Image(), {onerror: () => done(), src: 'picture.png'}));
                """);
        assertThat(browser.run("return document.title")).isEqualTo("Empty");
        await().atMost(Duration.ofMinutes(1)).pollInSameThread().untilAsserted(() -> {
            assertThat(browser.consoleErrors())
                    .anyMatch(error -> error.contains("picture.png") && error.contains("Content Security Policy"));
            assertThat(browser.requests()).singleElement().asString().endsWith("picture.png");
        });
        browser.open(file);
    }

    @Test
    void drawsChartsThatAreEmptyOrFull() throws IOException {
        Chart full = Chart.titled("Full").line("a", points(Chart.MAX_POINTS, 1, Math::sin));
        browser.open(write(Page.titled("Edges")
                .timeline(List.of())
                .chart(Chart.titled("Nothing"))
                .chart(Chart.titled("No points").columns("a", List.of()).lane("b", List.of()))
                .chart(Chart.bars("No value", "s", Map.of("a", Double.NaN)))
                .chart(full)));
        assertThat(browser.plotsDrawn()).isEqualTo(4);
        assertThat(browser.text()).contains("Nothing to draw.");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> full.shade(new Span(1, 2, "one more", Tone.BAD)))
                .withMessageContaining("at most 50000 points");
    }

    @Test
    void refusesWhatCannotBeDrawn() {
        assertThatIllegalArgumentException().isThrownBy(() -> new Point(Double.NaN, 1));
        assertThatIllegalArgumentException().isThrownBy(() -> new Span(2, 1, "backwards", Tone.BAD));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Page.titled("").table(List.of("a", "b"), List.of(List.of("a"))))
                .withMessage("A row has 1 cells, but the header has 2.");
    }

    private static Page sample() {
        Span away = new Span(4, 11, "server away", Tone.BAD);
        Chart circuit = Chart.titled("Circuit")
                .lane(
                        "state",
                        List.of(
                                new Span(0, 4.2, "closed", Tone.GOOD),
                                new Span(4.2, 12, "open", Tone.BAD),
                                new Span(12, 14, "ramping", Tone.RECOVERING),
                                new Span(14, 20, "closed", Tone.GOOD)))
                .ticks("probes", List.of(new Span(5, 5, "failed", Tone.BAD), new Span(12, 12, "answered", Tone.GOOD)));
        Chart calls = Chart.titled("Calls")
                .y("a second")
                .columns("succeeded", points(41, 0.5, x -> x > 4 && x < 12 ? 0 : 200), Tone.GOOD)
                .columns("failed", points(41, 0.5, x -> x > 3 && x < 6 ? 60 : 0), Tone.BAD)
                .shade(away);
        Chart waiting = Chart.titled("Callers")
                .x("seconds")
                .steps("waiting", points(21, 1, x -> x > 4 && x < 13 ? 10 * x : 0))
                .shade(away);
        return Page.titled("Outage of orders")
                .paragraph("The server was away for 7 s.")
                .figures(List.of(new Figure("Away", "7.0 s"), new Figure("Errors", "0"), new Figure("Probes", "2")))
                .heading("Timeline")
                .timeline(List.of(circuit, calls, waiting))
                .note("The server returned somewhere between two probes.")
                .table(List.of("policy", "resumed", "errors"), List.of(List.of("patient", "1.2 s", "1,250")))
                .chart(Chart.titled("Waits")
                        .x("probe")
                        .y("seconds")
                        .line("limit", points(10, 1, x -> x * x))
                        .dots("drawn", points(10, 1, x -> x * x / 2)))
                .chart(Chart.bars("Errors", "calls", new TreeMap<>(Map.of("patient", 1250.0, "quick", 300.0))))
                .code("deadline=30s\nattempts=5");
    }

    private static List<Point> points(int count, double step, DoubleUnaryOperator y) {
        return IntStream.range(0, count)
                .mapToObj(i -> new Point(i * step, y.applyAsDouble(i * step)))
                .toList();
    }

    private Path write(Page page) throws IOException {
        Path file = folder.resolve("page.html");
        page.write(file);
        return file;
    }

    private static List<String> drawnText() {
        return texts(".plot text");
    }

    private static List<String> texts(String selector) {
        return strings("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector);
    }

    private static List<String> fills() {
        return strings("return [...document.querySelectorAll('.plot [fill]')].map(e => e.getAttribute('fill'))");
    }

    private static List<String> strings(String script, Object... arguments) {
        return ((List<?>) browser.run(script, arguments))
                .stream().map(String.class::cast).toList();
    }
}
