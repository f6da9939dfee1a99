package dev.rideout.simulator.report;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The episodes of one dependency that overlap in time. The figures cover all of them, and a few are kept to draw. */
final class Outage {
    static final int MOST_DRAWN = 6;

    final String dependency;
    final Tally tally = new Tally();
    final List<Episode> drawn = new ArrayList<>();
    long began;
    long last;
    long circuits = 1;
    long unfinished;
    long tries;
    long relapses;
    long peakWaiting;
    boolean opened;
    boolean forced;
    boolean startSeen;
    boolean settingsDiffer;
    /** The episode that was heard of last. */
    Episode closing;

    /** Of the episodes that saw the server again, the last to do so. */
    private @Nullable Episode slowest;

    private long lastDown;
    private long firstUp = Long.MAX_VALUE;

    Outage(String dependency, Episode episode) {
        this.dependency = dependency;
        tally.add(episode.tally);
        drawn.add(episode);
        began = episode.began;
        last = episode.last;
        unfinished = episode.isOver() ? 0 : 1;
        tries = episode.tries;
        relapses = episode.relapses;
        peakWaiting = episode.peakWaiting;
        opened = episode.opened;
        forced = episode.forced;
        startSeen = episode.startSeen;
        closing = episode;
        if (episode.sighting != null) {
            slowest = episode;
            lastDown = episode.sighting.down();
            firstUp = episode.sighting.resumed();
        }
    }

    void absorb(Outage other) {
        tally.add(other.tally);
        drawn.addAll(other.drawn);
        drawn.sort(Comparator.comparingLong(episode -> episode.began - episode.last));
        drawn.subList(Math.min(MOST_DRAWN, drawn.size()), drawn.size()).clear();
        startSeen = other.began < began ? other.startSeen : startSeen;
        began = Math.min(began, other.began);
        settingsDiffer |= other.settingsDiffer
                || (closing.setup != null && other.closing.setup != null && !closing.setup.equals(other.closing.setup));
        closing = other.last > last ? other.closing : closing;
        last = Math.max(last, other.last);
        circuits += other.circuits;
        unfinished += other.unfinished;
        tries += other.tries;
        relapses += other.relapses;
        peakWaiting = Math.max(peakWaiting, other.peakWaiting);
        opened |= other.opened;
        forced |= other.forced;
        slowest = resumed(other.slowest) > resumed(slowest) ? other.slowest : slowest;
        lastDown = Math.max(lastDown, other.lastDown);
        firstUp = Math.min(firstUp, other.firstUp);
    }

    private static long resumed(@Nullable Episode episode) {
        return episode == null || episode.sighting == null ? -1 : episode.sighting.resumed();
    }

    long length() {
        return last - began;
    }

    boolean isOver() {
        return closing.isOver();
    }

    /** The setup of the circuit that recovered last, which is the one worth changing. */
    @Nullable
    Setup setup() {
        return slowest == null ? closing.setup : slowest.setup;
    }

    /** Null if the server wasn't seen to return, or an operator decided the matter. */
    @Nullable
    Recovery recovery() {
        if (forced || closing.sighting == null || slowest == null || slowest.sighting == null) {
            return null;
        }
        Episode.Sighting own = slowest.sighting;
        boolean agreed = lastDown <= firstUp;
        long earliest = agreed ? lastDown : own.down();
        long latest = agreed ? firstUp : own.resumed();
        return new Recovery(
                new Recovery.Range(earliest - began, latest - began),
                new Recovery.Range(Math.max(0, own.tried() - latest), Math.max(0, own.tried() - earliest)),
                own.resumed() - own.tried(),
                own.resumed() - began,
                last - own.resumed(),
                agreed);
    }
}
