package dev.rideout.simulator.page;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A chart for a {@link Page}. Each method adds to this chart and returns it. Not thread-safe.
 *
 * <pre>{@code
 * Chart chart = Chart.titled("Callers").x("seconds").y("waiting")
 *         .steps("waiting", List.of(new Point(0, 0), new Point(2, 40), new Point(7, 0)))
 *         .shade(new Span(2, 7, "server away", Tone.BAD));
 * }</pre>
 *
 * <p>Series of the same name have the same colour throughout a page, unless they are given a {@link Tone}. Adding more
 * than {@link #MAX_POINTS} or {@link #MAX_SERIES} throws an {@link IllegalArgumentException}.
 */
public final class Chart {
    /** The most points and spans in one chart, all counted together. */
    public static final int MAX_POINTS = 50_000;

    /** The most series, lanes and bars in one chart, all counted together. */
    public static final int MAX_SERIES = 200;

    private final ObjectNode json = JsonNodeFactory.instance.objectNode();
    private final ArrayNode series = json.putArray("series");
    private final ArrayNode rows = json.putArray("rows");
    private final ArrayNode bars = json.putArray("bars");
    private final ArrayNode shades = json.putArray("shades");
    private int pointCount;
    private int seriesCount;

    private Chart(String title) {
        json.put("title", title).put("x", "").put("y", "");
    }

    public static Chart titled(String title) {
        return new Chart(title);
    }

    /** Bars that compare one figure, in the map's order. A value of NaN shows as a dash. */
    public static Chart bars(String title, String unit, Map<String, Double> byName) {
        Chart chart = new Chart(title).y(unit);
        chart.reserve(byName.size(), byName.size());
        byName.forEach((name, value) -> addValue(chart.bars.addArray().add(name), value));
        return chart;
    }

    public Chart x(String label) {
        json.put("x", label);
        return this;
    }

    public Chart y(String label) {
        json.put("y", label);
        return this;
    }

    /** Makes the y axis reach at least this far, so that several charts can have one scale. */
    public Chart upTo(double y) {
        json.put("upTo", new Point(0, y).y());
        return this;
    }

    public Chart line(String name, List<Point> points) {
        return series("line", name, points, "");
    }

    public Chart line(String name, List<Point> points, Tone tone) {
        return series("line", name, points, key(tone));
    }

    /** A line that holds each value until the next point. */
    public Chart steps(String name, List<Point> points) {
        return series("steps", name, points, "");
    }

    public Chart dots(String name, List<Point> points) {
        return series("dots", name, points, "");
    }

    /** Columns, each centred on its x. Those of several series are stacked. */
    public Chart columns(String name, List<Point> points) {
        return series("columns", name, points, "");
    }

    public Chart columns(String name, List<Point> points, Tone tone) {
        return series("columns", name, points, key(tone));
    }

    /** A row of coloured intervals. */
    public Chart lane(String name, List<Span> spans) {
        return row("lane", name, spans);
    }

    /** A row of instants, each at its span's start. */
    public Chart ticks(String name, List<Span> spans) {
        return row("ticks", name, spans);
    }

    /** Tints the chart's whole height. */
    public Chart shade(Span span) {
        reserve(0, 1);
        addSpan(shades, span);
        return this;
    }

    ObjectNode json() {
        return json;
    }

    private Chart series(String kind, String name, List<Point> points, String tone) {
        reserve(1, points.size());
        ArrayNode data = series.addObject()
                .put("kind", kind)
                .put("name", name)
                .put("tone", tone)
                .putArray("points");
        points.stream()
                .sorted(Comparator.comparingDouble(Point::x))
                .forEach(point -> addValue(data.addArray().add(point.x()), point.y()));
        return this;
    }

    private Chart row(String kind, String name, List<Span> spans) {
        reserve(1, spans.size());
        ArrayNode data = rows.addObject().put("kind", kind).put("name", name).putArray("spans");
        spans.forEach(span -> addSpan(data, span));
        return this;
    }

    private void reserve(int moreSeries, int morePoints) {
        if (moreSeries > MAX_SERIES - seriesCount) {
            throw new IllegalArgumentException(
                    "A chart holds at most " + MAX_SERIES + " series, lanes and bars. Split it into several.");
        }
        if (morePoints > MAX_POINTS - pointCount) {
            throw new IllegalArgumentException(
                    "A chart holds at most " + MAX_POINTS + " points and spans. Sum them over wider intervals.");
        }
        seriesCount += moreSeries;
        pointCount += morePoints;
    }

    private static void addValue(ArrayNode to, double value) {
        if (Double.isFinite(value)) {
            to.add(value);
        } else {
            to.addNull();
        }
    }

    private static void addSpan(ArrayNode to, Span span) {
        to.addArray().add(span.from()).add(span.to()).add(span.label()).add(key(span.tone()));
    }

    private static String key(Tone tone) {
        return tone.name().toLowerCase(Locale.ROOT);
    }
}
