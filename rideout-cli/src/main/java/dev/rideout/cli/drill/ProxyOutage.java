package dev.rideout.cli.drill;

import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;

/** Stands in for a restart or a crash of a server that is not the drill's to stop. */
final class ProxyOutage extends Outage {
    ProxyOutage(Duration length) {
        super(length);
    }

    @Override
    public String description() {
        return "the proxy cuts every connection and refuses new ones for " + Settings.text(length())
                + "; the server stays up";
    }

    @Override
    Predicate<Lane> begin(List<Lane> lanes) {
        return cutOff(lanes, proxy -> {
            proxy.refuse();
            return proxy.resetAll();
        });
    }

    @Override
    Moment end(List<Lane> lanes, Director director) {
        Moment up = Moment.now(lanes);
        lanes.forEach(lane -> lane.proxy().heal());
        return up;
    }
}
