package dev.rideout.simulator.report;

import java.util.ArrayList;
import java.util.List;

/** All that is known of one dependency. */
final class History {
    final String dependency;
    /** What happened while the circuit was closed. */
    final Tally between = new Tally();

    long stepsBack;
    private final List<Outage> outages;
    private final Runnable afterAdding;

    /** The list is shared by all dependencies, so that one limit covers them. */
    History(String dependency, List<Outage> outages, Runnable afterAdding) {
        this.dependency = dependency;
        this.outages = outages;
        this.afterAdding = afterAdding;
    }

    void add(Episode episode) {
        var outage = new Outage(dependency, episode);
        List<Outage> overlapping = new ArrayList<>();
        for (Outage other : outages) {
            if (other.began <= episode.last && episode.began <= other.last && other.dependency.equals(dependency)) {
                overlapping.add(other);
            }
        }
        overlapping.forEach(outage::absorb);
        outages.removeAll(overlapping);
        outages.add(outage);
        afterAdding.run();
    }
}
