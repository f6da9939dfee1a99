package dev.rideout.simulator.report;

import static dev.rideout.simulator.report.Entry.SECOND;
import static dev.rideout.simulator.report.Episode.CLOSED;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Follows the entries of one circuit, and cuts them into episodes. */
final class Track {
    /** These are written after the circuit has closed, about the outage before. */
    private static final Set<String> AFTERMATH = Set.of(
            "rejected",
            "dropped",
            "alert",
            "reconnected",
            "replayed",
            "replay-refused",
            "commit-settled",
            "commit-unknown");

    private static final long AFTERMATH_LASTS = 2 * SECOND;
    /** Further back than threads can explain. */
    private static final long STEP_BACK = 5 * SECOND;

    private final String process;
    private final History history;
    private @Nullable Setup setup;
    private @Nullable Episode episode;
    private long latest;
    private boolean forcedOpen;
    // The failures that trip a circuit come before it moves, so the last two seconds are held back for that outage.
    private Tally older = new Tally();
    private Tally newer = new Tally();
    private long second;

    Track(String process, History history) {
        this.process = process;
        this.history = history;
    }

    void add(Entry entry) {
        if (entry.at() < latest - STEP_BACK) {
            history.stepsBack++;
            finish();
            latest = 0;
        }
        latest = Math.max(latest, entry.at());
        if (entry.event().equals("settings")) {
            setup = Setup.of(entry);
            return;
        }
        if (entry.event().equals("forced")) {
            forcedOpen = entry.text("force").equals("open");
        }
        boolean moved = entry.event().equals("state-changed");
        if (moved && entry.text("from").equals(CLOSED)) {
            begin(entry, entry.text("to"), true);
        } else if (episode != null && !episode.isOver()) {
            episode.add(entry);
        } else if (moved) {
            begin(entry, entry.text("from"), false).add(entry);
        } else if (entry.event().equals("probe-started") || entry.event().equals("probe-failed")) {
            begin(entry, "not closed", false).add(entry);
        } else {
            whileClosed(entry);
        }
    }

    private Episode begin(Entry entry, String state, boolean startSeen) {
        age(entry.at());
        handOver();
        var next = new Episode(process, setup, entry.at(), state, startSeen);
        next.forced = forcedOpen;
        next.tally.add(older);
        next.tally.add(newer);
        older = new Tally();
        newer = new Tally();
        episode = next;
        return next;
    }

    private void whileClosed(Entry entry) {
        age(entry.at());
        // Once something new has failed, what follows is about that.
        if (episode != null
                && entry.at() - episode.last <= AFTERMATH_LASTS
                && AFTERMATH.contains(entry.event())
                && older.isEmpty()
                && newer.isEmpty()) {
            episode.tally.add(entry);
        } else {
            newer.add(entry);
        }
    }

    private void age(long now) {
        for (long steps = Math.min(2, now / SECOND - second); steps > 0; steps--) {
            history.between.add(older);
            older = newer;
            newer = new Tally();
        }
        second = Math.max(second, now / SECOND);
    }

    private void handOver() {
        if (episode != null) {
            history.add(episode);
            episode = null;
        }
    }

    boolean isInOutage() {
        return episode != null && !episode.isOver();
    }

    void finish() {
        handOver();
        age(Long.MAX_VALUE);
        second = 0;
    }
}
