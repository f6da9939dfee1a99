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

    private final int batch;

    CommitStrikes(int batch) {
        this.batch = batch;
    }

    abstract Fault arm(FaultProxy proxy, RequestMatcher commits, int times);

    @Override
    public final Map<Contender, Impact> inflict(List<Lane> lanes, Director director) {
        director.enter("striking");
        List<FirstCommits> aims = lanes.stream()
                .map(lane -> new FirstCommits(lane.contender(), lane.bank()))
                .toList();
        for (int armed = batch; armed <= TIMES; armed += batch) {
            int due = armed;
            for (int i = 0; i < lanes.size(); i++) {
                arm(lanes.get(i).proxy(), aims.get(i), batch);
            }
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
