package dev.rideout.simulator.report;

import org.jspecify.annotations.Nullable;

/**
 * An outage, and what can be concluded from it.
 *
 * @param detailed whether it is one of those that are drawn and compared
 * @param uncompared why a detailed outage has no comparison
 */
record Finding(
        int number,
        Outage outage,
        boolean detailed,
        @Nullable Recovery recovery,
        @Nullable Comparison comparison,
        String uncompared) {

    static Finding of(int number, Outage outage, boolean detailed) {
        Recovery recovery = outage.recovery();
        Setup setup = outage.setup();
        String uncompared;
        if (!detailed) {
            uncompared = "it is not among the longest outages";
        } else if (outage.forced) {
            uncompared = "an operator forced the circuit";
        } else if (recovery == null) {
            uncompared = "the journal doesn't show the server's return";
        } else if (!outage.startSeen) {
            uncompared = "the journal doesn't show the outage's start";
        } else if (setup == null || setup.settings().isEmpty()) {
            uncompared = "the journal doesn't hold the settings";
        } else {
            try {
                return new Finding(number, outage, true, recovery, Comparison.of(setup, recovery.server()), "");
            } catch (IllegalArgumentException e) {
                uncompared = String.valueOf(e.getMessage());
            }
        }
        return new Finding(number, outage, detailed, recovery, null, uncompared);
    }

    boolean hasProbe() {
        Setup setup = outage.setup();
        return setup == null ? outage.tally.count(Tally.What.PROBE_FAILED) > 0 : setup.hasProbe();
    }

    /** The word for one try at the server. */
    String tryWord() {
        return hasProbe() ? "probe" : "trial call";
    }
}
