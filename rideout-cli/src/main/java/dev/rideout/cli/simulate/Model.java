package dev.rideout.cli.simulate;

import dev.rideout.simulator.Candidate;
import dev.rideout.simulator.Contention;
import dev.rideout.simulator.Scenario;
import dev.rideout.spi.Settings;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What can be simulated. */
enum Model {
    OUTAGE,
    CONTENTION;

    static Model named(@Nullable String name) {
        if (name == null || name.equals("outage")) {
            return OUTAGE;
        } else if (name.equals("contention")) {
            return CONTENTION;
        }
        throw Settings.invalid("scenario", name, "outage or contention");
    }

    Candidate builtIn(String name) {
        return this == OUTAGE ? Candidate.named(name.strip()) : Contention.named(name.strip());
    }

    /** Checks one setting. */
    String read(String key, String text) {
        if (!(this == OUTAGE ? Scenario.KEYS : Contention.KEYS).contains(key)) {
            throw new IllegalArgumentException(
                    key + " is only for the scenario " + (this == OUTAGE ? "contention" : "outage") + ".");
        }
        return this == OUTAGE ? Scenario.read(key, text) : Contention.read(key, text);
    }

    List<String> usualRivals(Map<String, String> settings) {
        if (this == CONTENTION) {
            return Contention.CANDIDATES;
        }
        return Scenario.of(settings).isDatabase() ? Candidate.FOR_DATABASE : Candidate.FOR_HTTP;
    }

    Comparison run(Map<String, String> settings, List<Candidate> candidates) {
        if (this == OUTAGE) {
            Scenario scenario = Scenario.of(settings);
            return new OutageComparison(
                    scenario, candidates.stream().map(scenario::run).toList());
        }
        Contention contention = Contention.of(settings);
        return new ContentionComparison(
                contention, candidates.stream().map(contention::run).toList());
    }
}
