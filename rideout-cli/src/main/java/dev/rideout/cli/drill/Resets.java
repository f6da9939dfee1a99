package dev.rideout.cli.drill;

import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** A healthy server behind a network that keeps resetting connections. A strike is one connection cut. */
final class Resets implements Disruption {
    private static final int TIMES = 6;
    private static final Duration INTERVAL = Duration.ofMillis(500);

    @Override
    public String description() {
        return "every connection is reset, " + TIMES + " times, " + Settings.text(INTERVAL) + " apart";
    }

    @Override
    public Map<Contender, Impact> inflict(List<Lane> lanes, Director director) {
        director.enter("resetting");
        var cut = new EnumMap<Contender, Integer>(Contender.class);
        for (int i = 0; i < TIMES; i++) {
            director.pause(i == 0 ? Duration.ZERO : INTERVAL);
            long now = System.nanoTime();
            director.struck(now, now);
            lanes.forEach(lane -> cut.merge(lane.contender(), lane.proxy().resetAll(), Integer::sum));
        }
        var impacts = new EnumMap<Contender, Impact>(Contender.class);
        cut.forEach((contender, connections) -> impacts.put(contender, Impact.of(connections, TIMES)));
        return impacts;
    }
}
