package dev.rideout.cli.drill;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.simulator.page.Chart;
import dev.rideout.simulator.page.Point;
import dev.rideout.simulator.page.Span;
import dev.rideout.simulator.page.Tone;
import dev.rideout.spi.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Draws one round: each contender's answers, Rideout's circuit, and how long answers took. */
final class Panels {
    private static final int MOST_COLUMNS = 100;

    private final Trace trace;
    private final double seconds;
    private final int slotsInColumn;
    private final int columns;

    private Panels(Trace trace) {
        this.trace = trace;
        seconds = trace.length().toNanos() / 1e9;
        int slots = (int) trace.length().dividedBy(Trace.SLOT) + 1;
        slotsInColumn = slots / MOST_COLUMNS + 1;
        columns = (slots - 1) / slotsInColumn + 1;
    }

    static List<Chart> of(FaultKind kind, Trace trace) {
        var panels = new Panels(trace);
        var charts = new ArrayList<Chart>();
        Chart circuit = panels.circuit();
        Chart latency = panels.latency();
        for (Contender contender : Contender.values()) {
            charts.add(panels.answers(contender).upTo(panels.mostAnswers()));
        }
        for (Trace.Strike strike : trace.strikes()) {
            var span = new Span(strike.from(), strike.to(), label(kind), Tone.WAIT);
            charts.get(List.of(Contender.values()).indexOf(strike.contender())).shade(span);
            if (strike.contender() == Contender.RIDEOUT) {
                circuit.shade(span);
                // Each contender gets through its struck commits in its own time, and this panel shows all three.
                if (!kind.aimsAtCommits()) {
                    latency.shade(span);
                }
            }
        }
        charts.addAll(List.of(circuit, latency));
        return charts;
    }

    private static String label(FaultKind kind) {
        return switch (kind) {
            case RESTART, CRASH, VANISH, FAILOVER -> "server away";
            case RESET -> "reset";
            case LOST_REPLY, LATE_COMMIT -> "commits struck";
            case BLACK_HOLE -> "silenced";
        };
    }

    private Chart answers(Contender contender) {
        return Chart.titled(contender.title())
                .y("answers per " + Settings.text(Trace.SLOT.multipliedBy(slotsInColumn)))
                .columns("succeeded", points(contender, Trace.Slot::successes), Tone.GOOD)
                .columns("failed", points(contender, Trace.Slot::errors), Tone.BAD);
    }

    private double mostAnswers() {
        return Stream.of(Contender.values())
                .flatMap(contender -> points(contender, slot -> slot.successes() + slot.errors()).stream())
                .mapToDouble(Point::y)
                .max()
                .orElse(0);
    }

    private Chart latency() {
        Chart chart =
                Chart.titled("Slowest answer").y("seconds, drawn when it came").x("seconds into the round");
        for (Contender contender : Contender.values()) {
            chart.dots(
                    contender.title(),
                    points(contender, slot -> slot.slowestNanos() == 0 ? Double.NaN : slot.slowestNanos() / 1e9));
        }
        return chart;
    }

    private Chart circuit() {
        var states = new ArrayList<Span>();
        var probes = new ArrayList<Span>();
        CircuitState state = CircuitState.CLOSED;
        double since = 0;
        for (Event event : trace.circuit()) {
            // Events carry wall time, which can step.
            double at = Math.min(Math.max(trace.secondsTo(event), since), seconds);
            if (event instanceof Event.StateChanged change) {
                states.add(new Span(since, at, Settings.word(state), tone(state)));
                state = change.to();
                since = at;
                if (state == CircuitState.RAMPING) {
                    probes.add(new Span(at, at, "probe succeeded", Tone.GOOD));
                }
            } else {
                probes.add(new Span(at, at, "probe failed", Tone.BAD));
            }
        }
        states.add(new Span(since, seconds, Settings.word(state), tone(state)));
        Chart chart = Chart.titled("Rideout's circuit").lane("state", states);
        return probes.isEmpty() ? chart : chart.ticks("probes", probes);
    }

    private static Tone tone(CircuitState state) {
        return switch (state) {
            case CLOSED -> Tone.GOOD;
            case RECONNECTING, HALF_OPEN -> Tone.WAIT;
            case OPEN -> Tone.BAD;
            case RAMPING -> Tone.RECOVERING;
        };
    }

    private List<Point> points(Contender contender, ToDoubleFunction<Trace.Slot> value) {
        double width = slotsInColumn * Trace.SLOT.toMillis() / 1e3;
        return IntStream.range(0, columns)
                .mapToObj(i -> new Point(
                        (i + 0.5) * width,
                        value.applyAsDouble(trace.sum(contender, i * slotsInColumn, (i + 1) * slotsInColumn))))
                .toList();
    }
}
