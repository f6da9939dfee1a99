package dev.rideout.cli.drill;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One way to break things while the contenders work. */
interface Disruption {
    /** What really happens, in words for the report. */
    String description();

    /** Breaks things and mends them again, for all lanes alike. */
    Map<Contender, Impact> inflict(List<Lane> lanes, Director director);

    /**
     * What a fault did to one lane.
     *
     * @param strikes how often it hit
     * @param fired whether it hit as often as it had to. If not, the lane's zeros prove nothing
     */
    record Impact(int strikes, boolean fired, Optional<Downtime> downtime) {
        static Impact of(int strikes, int required) {
            return new Impact(strikes, strikes >= required, Optional.empty());
        }
    }

    /**
     * One lane's way through an outage.
     *
     * @param length until the server took connections again
     * @param resume from then to the lane's first success; empty if none came
     */
    record Downtime(Duration length, int connectionAttempts, Optional<Duration> resume) {}
}
