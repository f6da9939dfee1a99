package dev.rideout.simulator.report;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One outage as one circuit saw it: from leaving the closed state to its return there. */
final class Episode {
    static final int MOST_STAYS = 100;
    static final String CLOSED = "closed";
    static final String RAMPING = "ramping";
    static final String OPEN = "open";
    static final String HALF_OPEN = "half-open";
    /** Stands for all the states between the last that fitted and the final one. */
    static final String MANY = "many changes";

    /** A state, which lasts until the next stay. */
    record Stay(long from, String state) {}

    /**
     * What one circuit learned of the server's return.
     *
     * @param down when the last try that failed began. A try can hang, so its end proves nothing.
     * @param tried when the try that succeeded began
     * @param resumed when that try ended, and the ramp began
     */
    record Sighting(long down, long tried, long resumed) {}

    final String process;
    final @Nullable Setup setup;
    final long began;
    final boolean startSeen;
    final Tally tally = new Tally();
    final List<Stay> stays = new ArrayList<>();
    final Series failedTries = new Series();
    final Series goodTries = new Series();
    /** Seconds of backoff before each try. */
    final Series waits = new Series();

    final Series waiting = new Series();
    final Series rampLimit = new Series();
    // Running totals, which stay true however they are thinned.
    final Series shed = new Series();
    final Series rejected = new Series();
    final Series failed = new Series();

    long last;
    long tries;
    long relapses;
    long peakWaiting;
    boolean opened;
    boolean forced;

    @Nullable
    Sighting sighting;

    private String state;
    private long since;
    private long down;
    private long tried;

    Episode(String process, @Nullable Setup setup, long began, String state, boolean startSeen) {
        this.process = process;
        this.setup = setup;
        this.began = began;
        this.startSeen = startSeen;
        this.state = state;
        last = began;
        since = began;
        down = began;
        tried = began;
        opened = state.equals(OPEN);
        stays.add(new Stay(began, state));
    }

    boolean isOver() {
        return state.equals(CLOSED);
    }

    String state() {
        return state;
    }

    void add(Entry entry) {
        // Threads stamp their events before they queue them, so a time can be a little behind the one before.
        last = Math.max(last, entry.at());
        tally.add(entry);
        switch (entry.event()) {
            case "state-changed" -> moveTo(entry.text("to"));
            case "probe-started" -> {
                startTry(entry.number("waited_ms") / 1000);
                hold(entry.number("waiting"));
            }
            case "probe-failed" -> failTry();
            case "ramp-changed" -> {
                rampLimit.add(last, entry.number("limit"));
                hold(entry.number("waiting"));
            }
            case "shed" -> shed.add(last, (double) tally.count(Tally.What.SHED));
            case "rejected" -> rejected.add(last, (double) tally.count(Tally.What.REJECTED));
            case "gave-up" -> failed.add(last, (double) tally.count(Tally.What.GAVE_UP));
            case "forced" -> forced |= !entry.text("force").equals("none");
            default -> {}
        }
    }

    private void moveTo(String next) {
        if (next.equals(HALF_OPEN)) {
            startTry((double) (last - since) / Entry.SECOND);
        } else if (next.equals(RAMPING)) {
            sighting = new Sighting(down, Math.max(down, tried), last);
            if (!forced) {
                goodTries.add(last, 0);
            }
        } else if (state.equals(RAMPING) && !next.equals(CLOSED)) {
            relapses++;
            sighting = null;
            down = last;
            rampLimit.add(last, 0);
        } else if (state.equals(HALF_OPEN) && next.equals(OPEN)) {
            failTry();
        }
        if (next.equals(OPEN) || next.equals(CLOSED)) {
            hold(0);
        }
        opened |= next.equals(OPEN);
        stay(next);
        state = next;
        since = last;
    }

    private void stay(String next) {
        int top = stays.size() - 1;
        if (state.equals(HALF_OPEN)
                && next.equals(OPEN)
                && top > 0
                && stays.get(top - 1).state().equals(OPEN)) {
            // A trial that failed is drawn as a tick, so a long outage stays one bar.
            stays.remove(top);
            return;
        }
        if (next.equals(CLOSED)) {
            return;
        }
        if (stays.size() == MOST_STAYS) {
            stays.remove(top);
            stays.set(top - 1, new Stay(stays.get(top - 1).from(), MANY));
        }
        stays.add(new Stay(last, next));
    }

    private void startTry(double waitedSeconds) {
        tries++;
        tried = last;
        waits.add(last, waitedSeconds);
    }

    private void failTry() {
        down = Math.max(down, tried);
        failedTries.add(down, 0);
    }

    private void hold(double callers) {
        peakWaiting = Math.max(peakWaiting, (long) callers);
        waiting.add(last, callers);
    }

    boolean wasThinned() {
        return stays.stream().anyMatch(stay -> stay.state().equals(MANY))
                || List.of(failedTries, goodTries, waits, waiting, rampLimit, shed, rejected, failed).stream()
                        .anyMatch(Series::wasThinned);
    }
}
