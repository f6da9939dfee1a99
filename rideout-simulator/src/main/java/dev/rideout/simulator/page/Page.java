package dev.rideout.simulator.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * One HTML file that works offline, in light and dark. Every string that it is given stays text. Each method adds to
 * the end of this page and returns it. Not thread-safe.
 *
 * <pre>{@code
 * Page.titled("Outage of orders")
 *         .figures(List.of(new Figure("Errors", "0")))
 *         .chart(Chart.titled("Probes").x("seconds").dots("wait", List.of(new Point(1, 0.2))))
 *         .write(Path.of("outage.html"));
 * }</pre>
 */
public final class Page {
    /** A number with an optional short unit, or what stands in for one. */
    private static final Pattern NUMBER = Pattern.compile("[-–—]?|never|[-+−<>≤≥~×]? ?\\d[\\d,.]* ?[\\p{L}%×/]{0,4}");

    private final String title;
    private final StringBuilder body = new StringBuilder();

    private Page(String title) {
        this.title = title;
        element("h1", "", title);
    }

    public static Page titled(String title) {
        return new Page(title);
    }

    public Page heading(String text) {
        return element("h2", "", text);
    }

    public Page subheading(String text) {
        return element("h3", "", text);
    }

    public Page paragraph(String text) {
        return element("p", "", text);
    }

    /** A caveat, set apart from the paragraphs. */
    public Page note(String text) {
        return element("p", "note", text);
    }

    /** Text to paste, with its line breaks kept. */
    public Page code(String text) {
        return element("pre", "", text);
    }

    public Page figures(List<Figure> figures) {
        body.append("<dl class=\"figures\">\n");
        for (Figure figure : figures) {
            body.append("<div>");
            element("dt", "", figure.label()).element("dd", "", figure.value());
            body.append("</div>\n");
        }
        body.append("</dl>\n");
        return this;
    }

    /** A table whose rows each have as many cells as its header. Columns of numbers are aligned to the right. */
    public Page table(List<String> header, List<List<String>> rows) {
        for (List<String> row : rows) {
            if (row.size() != header.size()) {
                throw new IllegalArgumentException(
                        "A row has " + row.size() + " cells, but the header has " + header.size() + ".");
            }
        }
        List<String> styles = IntStream.range(0, header.size())
                .mapToObj(column -> column > 0 && holdsNumbers(rows, column) ? "number" : "")
                .toList();
        body.append("<div class=\"table\" tabindex=\"0\"><table><thead>");
        row("th", header, styles);
        body.append("</thead><tbody>");
        rows.forEach(row -> row("td", row, styles));
        body.append("</tbody></table></div>\n");
        return this;
    }

    /** Adds the chart as it is now. */
    public Page chart(Chart chart) {
        return charts("chart", List.of(chart));
    }

    /** Stacks the panels, as they are now, on one x axis that the reader can zoom. */
    public Page timeline(List<Chart> panels) {
        return charts("chart timeline", panels);
    }

    /** Writes the page, replacing any file that is there. */
    public void write(Path file) throws IOException {
        // Unlike writeString, getBytes accepts half a surrogate pair, which a shortened name can end in.
        Files.write(file, Shell.around(escape(title), body).getBytes(UTF_8));
    }

    private static boolean holdsNumbers(List<List<String>> rows, int column) {
        long numbers = rows.stream()
                .filter(row -> NUMBER.matcher(row.get(column)).matches())
                .count();
        return 2 * numbers > rows.size();
    }

    private void row(String tag, List<String> cells, List<String> styles) {
        body.append("<tr>");
        for (int column = 0; column < cells.size(); column++) {
            String cell = cells.get(column);
            element(tag, cell.length() > 24 ? "long" : styles.get(column), cell);
        }
        body.append("</tr>\n");
    }

    private Page charts(String style, List<Chart> panels) {
        ArrayNode json = JsonNodeFactory.instance.arrayNode();
        panels.forEach(panel -> json.add(panel.json()));
        // Only a "<" can end a script element or change how it is parsed, and JSON has one only inside strings.
        body.append("<figure class=\"" + style + "\"><script type=\"application/json\">")
                .append(json.toString().replace("<", "\\u003c"))
                .append("</script><noscript>This chart needs JavaScript.</noscript></figure>\n");
        return this;
    }

    private Page element(String tag, String style, String text) {
        body.append('<').append(tag).append(style.isEmpty() ? ">" : " class=\"" + style + "\">");
        body.append(escape(text)).append("</").append(tag).append(">\n");
        return this;
    }

    /** Enough for an element's content. No given text goes into an attribute. */
    private static String escape(String text) {
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
    }
}
