package dev.rideout.simulator.report;

import static dev.rideout.simulator.report.Words.number;
import static dev.rideout.simulator.report.Words.range;

import dev.rideout.simulator.page.Chart;
import dev.rideout.simulator.page.Figure;
import dev.rideout.simulator.page.Page;
import dev.rideout.simulator.page.Point;
import dev.rideout.simulator.page.Span;
import dev.rideout.simulator.page.Tone;
import dev.rideout.simulator.report.Tally.What;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** One outage's headline figures and timeline. */
final class Drawing {
    private final Finding finding;
    private final Outage outage;
    private final List<Episode> episodes;

    Drawing(Finding finding) {
        this.finding = finding;
        this.outage = finding.outage();
        this.episodes = outage.drawn.stream()
                .sorted(Comparator.comparingLong(episode -> episode.began))
                .toList();
    }

    void drawOn(Page page) {
        page.figures(figures());
        List<Chart> panels = new ArrayList<>(List.of(states()));
        if (has(episode -> episode.waits)) {
            Chart waits = panel("Backoff before each " + finding.tryWord(), "seconds");
            episodes.forEach(episode -> waits.dots(named("wait", episode), points(episode.waits)));
            panels.add(waits);
        }
        if (outage.peakWaiting > 0 || has(episode -> episode.rampLimit)) {
            Chart callers = panel("Callers waiting at each " + finding.tryWord() + ", and the ramp", "callers");
            steps(callers, "waiting", false, episode -> episode.waiting);
            steps(callers, "ramp limit", false, episode -> episode.rampLimit);
            panels.add(callers);
        }
        if (has(episode -> episode.failed) || has(episode -> episode.rejected) || has(episode -> episode.shed)) {
            Chart errors = panel("Errors so far", "calls");
            steps(errors, "gave up", true, episode -> episode.failed);
            steps(errors, "refused", true, episode -> episode.rejected);
            steps(errors, "shed", true, episode -> episode.shed);
            panels.add(errors);
        }
        page.timeline(panels);
        if (outage.circuits > episodes.size()) {
            page.note("Only the " + episodes.size() + " longest of " + number(outage.circuits)
                    + " accounts are drawn. The figures cover all.");
        }
        if (episodes.stream().anyMatch(Episode::wasThinned)) {
            page.note("The timeline is thinned to " + Series.MOST_POINTS + " points a series, keeping peaks, and "
                    + Episode.MOST_STAYS + " states a row. The figures cover all.");
        }
    }

    private List<Figure> figures() {
        List<Figure> figures = new ArrayList<>();
        Recovery recovery = finding.recovery();
        if (recovery == null) {
            figures.add(new Figure(outage.isOver() ? "Lasted" : "So far", Story.length(outage)));
        } else {
            figures.add(new Figure(
                    "Until calls resumed",
                    (outage.startSeen ? "" : "at least ") + Words.time(recovery.resumedAfter())));
            figures.add(new Figure("Server away", range(recovery.server())));
            figures.add(new Figure("Our backoff", range(recovery.backoff())));
        }
        Tally tally = outage.tally;
        figures.add(new Figure("Calls that gave up", number(tally.count(What.GAVE_UP))));
        long turnedAway = tally.count(What.REJECTED) + tally.count(What.SHED);
        if (turnedAway > 0) {
            figures.add(new Figure("Refused or shed", number(turnedAway)));
        }
        for (What what : List.of(What.DATA_LOST, What.COMMIT_UNKNOWN, What.REPLAYED, What.COMMIT_SETTLED)) {
            if (tally.count(what) > 0) {
                figures.add(new Figure(what == What.REPLAYED ? "Replays" : what.label, number(tally.count(what))));
            }
        }
        return figures;
    }

    private Chart states() {
        Chart chart = panel("Circuit and " + finding.tryWord() + "s", "");
        for (Episode episode : episodes) {
            List<Span> spans = new ArrayList<>();
            for (int i = 0; i < episode.stays.size(); i++) {
                Episode.Stay stay = episode.stays.get(i);
                long until =
                        i + 1 < episode.stays.size() ? episode.stays.get(i + 1).from() : episode.last;
                spans.add(new Span(x(stay.from()), x(until), stay.state(), tone(stay.state())));
            }
            if (episode.isOver()) {
                spans.add(new Span(x(episode.last), x(outage.last) * 1.06, Episode.CLOSED, Tone.GOOD));
            }
            List<Span> tries = new ArrayList<>(ticks(episode.failedTries, "failed", Tone.BAD));
            tries.addAll(ticks(episode.goodTries, "succeeded", Tone.GOOD));
            String process = episodes.size() == 1 ? "" : ": " + episode.process;
            chart.lane(named("circuit", episode) + process, spans)
                    .ticks(named(finding.tryWord() + "s", episode), tries);
        }
        return chart;
    }

    private Chart panel(String title, String unit) {
        Chart chart = Chart.titled(title)
                .x("seconds since " + Words.date(outage.began))
                .y(unit);
        Recovery recovery = finding.recovery();
        if (recovery != null) {
            Recovery.Range server = recovery.server();
            chart.shade(new Span(
                    x(outage.began + server.least()),
                    x(outage.began + server.most()),
                    "server returned in here",
                    Tone.NEUTRAL));
        }
        return chart;
    }

    private boolean has(Function<Episode, Series> series) {
        return episodes.stream().anyMatch(episode -> series.apply(episode).size() > 0);
    }

    /** A running total starts at zero. Of a gauge, nothing is known before its first reading. */
    private void steps(Chart chart, String name, boolean total, Function<Episode, Series> of) {
        for (Episode episode : episodes) {
            Series series = of.apply(episode);
            if (series.size() > 0) {
                List<Point> points = new ArrayList<>(points(series));
                if (total) {
                    points.add(0, new Point(x(episode.began), 0));
                }
                points.add(new Point(x(episode.last), series.value(series.size() - 1)));
                chart.steps(named(name, episode), points);
            }
        }
    }

    private List<Point> points(Series series) {
        return IntStream.range(0, series.size())
                .mapToObj(i -> new Point(x(series.time(i)), Math.round(series.value(i) * 1000) / 1000.0))
                .toList();
    }

    private List<Span> ticks(Series series, String outcome, Tone tone) {
        return points(series).stream()
                .map(point -> new Span(point.x(), point.x(), finding.tryWord() + " " + outcome, tone))
                .toList();
    }

    /** Numbered, because one process may give several accounts. */
    private String named(String name, Episode episode) {
        return episodes.size() == 1 ? name : name + " #" + (episodes.indexOf(episode) + 1);
    }

    private double x(long at) {
        return (double) (at - outage.began) / Entry.SECOND;
    }

    private static Tone tone(String state) {
        return switch (state) {
            case "reconnecting", Episode.HALF_OPEN -> Tone.WAIT;
            case Episode.OPEN -> Tone.BAD;
            case Episode.RAMPING -> Tone.RECOVERING;
            default -> Tone.NEUTRAL;
        };
    }
}
