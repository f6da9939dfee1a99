import org.jspecify.annotations.NullMarked;

/** Outage reports, and the real core on the virtual clock. */
@NullMarked
module dev.rideout.simulator {
    requires static org.jspecify;
    requires transitive dev.rideout;
    requires com.fasterxml.jackson.databind;
    requires dev.rideout.testkit;

    exports dev.rideout.simulator;
    exports dev.rideout.simulator.page;
    exports dev.rideout.simulator.report;
}
