package dev.rideout.cli.drill;

import dev.rideout.spi.Settings;
import dev.rideout.testkit.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;

/** The host drops off the network without a word, and comes back behind a firewall that has forgotten the old flows. */
final class Vanishing extends Outage {
    Vanishing(Duration length) {
        super(length);
    }

    @Override
    public String description() {
        return "the host is silent for " + Settings.text(length())
                + "; then new connections work, and old ones stay silent";
    }

    @Override
    Predicate<Lane> begin(List<Lane> lanes) {
        return cutOff(lanes, FaultProxy::silenceAll);
    }

    @Override
    Moment end(List<Lane> lanes, Director director) {
        Moment up = Moment.now(lanes);
        lanes.forEach(lane -> lane.proxy().heal());
        director.expectHangs();
        return up;
    }
}
