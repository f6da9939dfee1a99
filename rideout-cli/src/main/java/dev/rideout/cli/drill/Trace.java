package dev.rideout.cli.drill;

import dev.rideout.Event;
import dev.rideout.Listener;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** One round over time: every contender's answers, the fault, and Rideout's circuit. No method blocks. */
final class Trace implements Listener {
    static final Duration SLOT = Duration.ofMillis(50);

    /** Far more than the longest outage brings at the default settings. */
    private static final int MOST_CIRCUIT_EVENTS = 20_000;

    /** The answers that came in one stretch of time. */
    record Slot(int successes, int errors, long slowestNanos) {
        static final Slot EMPTY = new Slot(0, 0, 0);

        Slot plus(Slot other) {
            return new Slot(
                    successes + other.successes, errors + other.errors, Math.max(slowestNanos, other.slowestNanos));
        }
    }

    /** When the fault was at work on one contender, in seconds into the round. */
    record Strike(Contender contender, double from, double to) {}

    private long began = System.nanoTime();
    private Instant beganAt = Instant.now();
    private final Map<Contender, List<Slot>> slots = new EnumMap<>(Contender.class);
    private final List<Strike> strikes = new ArrayList<>();
    private final List<Event> circuit = new ArrayList<>();
    private String dependency = "";
    private long events;
    private long ended = began;
    private boolean over;

    /** Starts the time, as the load starts. */
    synchronized void begin() {
        began = System.nanoTime();
        beganAt = Instant.now();
    }

    synchronized void answered(Contender contender, boolean success, long beganNanos) {
        if (over) {
            // The drill itself has cut this operation off.
            return;
        }
        long now = System.nanoTime();
        int index = (int) ((now - began) / SLOT.toNanos());
        List<Slot> own = slots.computeIfAbsent(contender, unused -> new ArrayList<>());
        while (own.size() <= index) {
            own.add(Slot.EMPTY);
        }
        own.set(index, own.get(index).plus(new Slot(success ? 1 : 0, success ? 0 : 1, now - beganNanos)));
    }

    /** Takes two readings of {@link System#nanoTime}. */
    synchronized void struck(Contender contender, long from, long to) {
        strikes.add(new Strike(contender, (from - began) / 1e9, (Math.max(from, to) - began) / 1e9));
    }

    synchronized void end() {
        over = true;
        ended = System.nanoTime();
    }

    @Override
    public synchronized void on(Event event) {
        dependency = event.dependency();
        events += event instanceof Event.Dropped gap ? gap.events() : 1;
        boolean drawn = event instanceof Event.StateChanged || event instanceof Event.ProbeFailed;
        if (drawn && !over && circuit.size() < MOST_CIRCUIT_EVENTS) {
            circuit.add(event);
        }
    }

    /** The answers from one slot up to another. */
    synchronized Slot sum(Contender contender, int from, int to) {
        List<Slot> own = slots.getOrDefault(contender, List.of());
        return own.subList(Math.min(from, own.size()), Math.min(to, own.size())).stream()
                .reduce(Slot.EMPTY, Slot::plus);
    }

    synchronized Duration length() {
        return Duration.ofNanos(ended - began);
    }

    synchronized List<Strike> strikes() {
        return List.copyOf(strikes);
    }

    /** The changes of state, and the failed probes. */
    synchronized List<Event> circuit() {
        return List.copyOf(circuit);
    }

    synchronized double secondsTo(Event event) {
        return Duration.between(beganAt, event.at()).toNanos() / 1e9;
    }

    /** What the journal calls this round's database. Empty if Rideout had nothing to tell. */
    synchronized String dependency() {
        return dependency;
    }

    /** How many events Rideout has emitted. */
    synchronized long events() {
        return events;
    }
}
