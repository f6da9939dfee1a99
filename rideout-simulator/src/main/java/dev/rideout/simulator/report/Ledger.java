package dev.rideout.simulator.report;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads journals once through, and keeps a bounded account of them. */
final class Ledger {
    static final int MOST_DEPENDENCIES = 100;
    static final int MOST_CIRCUITS = 500;
    static final int MOST_OUTAGES = 100;

    /** An outage that is still going is the last to be left out. */
    static final Comparator<Outage> BY_WEIGHT =
            Comparator.comparing((Outage outage) -> !outage.isOver()).thenComparingLong(Outage::length);

    private record Key(String dependency, String process, String circuit) {}

    final List<Outage> outages = new ArrayList<>();
    final Map<String, History> histories = new TreeMap<>();
    /** What happened in the outages that didn't fit. */
    final Tally unlisted = new Tally();

    int files;
    int repeats;
    long events;
    long first = Long.MAX_VALUE;
    long last;
    long damaged;
    long oversized;
    long dropped;
    long outagesLeftOut;
    long eventsLeftOut;
    long episodesCutShort;

    private final Map<Key, Track> tracks = new LinkedHashMap<>(16, 0.75f, true);

    private Ledger() {}

    static Ledger read(List<Path> journals) throws IOException {
        var ledger = new Ledger();
        List<Path> sources = Sources.inOrder(journals);
        ledger.files = sources.size();
        ledger.repeats = journals.size() - sources.size();
        for (Path path : sources) {
            try (var reader = new JournalReader(path)) {
                for (Entry entry = reader.next(); entry != null; entry = reader.next()) {
                    ledger.add(entry);
                }
                ledger.damaged += reader.damaged();
                ledger.oversized += reader.oversized();
            }
        }
        ledger.tracks.values().forEach(Track::finish);
        ledger.tracks.clear();
        ledger.outages.sort(
                Comparator.comparingLong((Outage outage) -> outage.began).thenComparing(outage -> outage.dependency));
        return ledger;
    }

    private void add(Entry entry) {
        events++;
        first = Math.min(first, entry.at());
        last = Math.max(last, entry.at());
        if (entry.event().equals("dropped")) {
            dropped += (long) entry.number("events");
        }
        var key = new Key(entry.text("dependency"), entry.text("process"), entry.text("circuit"));
        Track track = tracks.get(key);
        if (track == null) {
            if (histories.size() == MOST_DEPENDENCIES && !histories.containsKey(key.dependency())) {
                eventsLeftOut++;
                return;
            }
            makeRoom();
            History history =
                    histories.computeIfAbsent(key.dependency(), name -> new History(name, outages, this::trim));
            track = new Track(key.process(), history);
            tracks.put(key, track);
        }
        track.add(entry);
    }

    /** Each restart brings new circuits, so the one that has been silent longest is most likely gone. */
    private void makeRoom() {
        if (tracks.size() == MOST_CIRCUITS) {
            var silentFirst = tracks.values().iterator();
            Track silent = silentFirst.next();
            episodesCutShort += silent.isInOutage() ? 1 : 0;
            silent.finish();
            silentFirst.remove();
        }
    }

    private void trim() {
        if (outages.size() > MOST_OUTAGES) {
            Outage least = Collections.min(outages, BY_WEIGHT);
            outages.remove(least);
            unlisted.add(least.tally);
            outagesLeftOut++;
        }
    }

    long stepsBack() {
        return histories.values().stream()
                .mapToLong(history -> history.stepsBack)
                .sum();
    }
}
