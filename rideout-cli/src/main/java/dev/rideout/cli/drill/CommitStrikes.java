package dev.rideout.cli.drill;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** A fault that hits the same number of commits in every lane, with a limit on how many strikes are under way at once. */
abstract class CommitStrikes implements Disruption {
    static final int TIMES = 50;

    private final int atOnce;

    CommitStrikes(int atOnce) {
        this.atOnce = atOnce;
    }

    abstract Fault arm(FaultProxy proxy, RequestMatcher commits, int times);

    @Override
    public final Map<Contender, Impact> inflict(List<Lane> lanes, Director director) {
        director.enter("striking");
        List<FirstCommits> aims = lanes.stream()
                .map(lane -> new FirstCommits(lane.contender(), lane.bank()))
                .toList();
        long began = System.nanoTime();
        long[] lastStruck = new long[lanes.size()];
        int[] struck = new int[lanes.size()];
        Arrays.fill(lastStruck, began);
        int[] armed = new int[lanes.size()];
        for (int fired = 0; fired < TIMES * lanes.size(); fired = fired(lanes)) {
            for (int i = 0; i < lanes.size(); i++) {
                FaultProxy proxy = lanes.get(i).proxy();
                int due = Math.min(TIMES, proxy.fired() + atOnce);
                if (due > armed[i]) {
                    arm(proxy, aims.get(i), due - armed[i]);
                    armed[i] = due;
                }
            }
            int before = fired;
            if (!director.await(() -> fired(lanes) > before)) {
                break;
            }
            for (int i = 0; i < lanes.size(); i++) {
                int count = lanes.get(i).proxy().fired();
                if (count > struck[i]) {
                    struck[i] = count;
                    lastStruck[i] = System.nanoTime();
                }
            }
        }
        var impacts = new EnumMap<Contender, Impact>(Contender.class);
        for (Lane lane : lanes) {
            lane.proxy().heal();
            director.struck(lane, began, lastStruck[lanes.indexOf(lane)]);
            impacts.put(lane.contender(), Impact.of(lane.proxy().fired(), TIMES));
        }
        return impacts;
    }

    private static int fired(List<Lane> lanes) {
        return lanes.stream().mapToInt(lane -> lane.proxy().fired()).sum();
    }
}
