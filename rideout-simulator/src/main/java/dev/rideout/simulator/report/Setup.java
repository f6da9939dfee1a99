package dev.rideout.simulator.report;

import java.util.Map;

/** What a journal says of how one circuit was set up. */
record Setup(String kind, boolean hasProbe, Map<String, String> settings) {
    static Setup of(Entry entry) {
        return new Setup(entry.text("kind"), entry.flag("probe"), Map.copyOf(entry.settings()));
    }

    boolean isJdbc() {
        return kind.equals("jdbc");
    }
}
