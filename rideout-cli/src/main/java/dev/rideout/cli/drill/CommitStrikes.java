package dev.rideout.cli.drill;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** A fault that hits the same number of commits in every lane, a batch at a time. */
abstract class CommitStrikes implements Disruption {
    static final int TIMES = 50;

    /** Spreads the strikes over many operations, where striking every commit would hit the retries of a few. */
    private static final int SPACING = 4;

    private final int batch;

    CommitStrikes(int batch) {
        this.batch = batch;
    }

    abstract Fault arm(FaultProxy proxy, RequestMatcher commits, int times);

    @Override
    public final Map<Contender, Impact> inflict(List<Lane> lanes, Director director) {
        director.enter("striking");
        for (int armed = batch; armed <= TIMES; armed += batch) {
            int due = armed;
            lanes.forEach(lane -> arm(lane.proxy(), lane.commits().every(SPACING), batch));
            if (!director.await(
                    () -> lanes.stream().allMatch(lane -> lane.proxy().fired() >= due))) {
                break;
            }
        }
        var impacts = new EnumMap<Contender, Impact>(Contender.class);
        for (Lane lane : lanes) {
            lane.proxy().heal();
            impacts.put(lane.contender(), Impact.of(lane.proxy().fired(), TIMES));
        }
        return impacts;
    }
}
