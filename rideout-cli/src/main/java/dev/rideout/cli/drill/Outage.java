package dev.rideout.cli.drill;

import dev.rideout.testkit.FaultProxy;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

/** A time in which no connection can be had, and the measure of each lane's return from it. */
abstract class Outage implements Disruption {
    private final Duration length;

    Outage(Duration length) {
        this.length = length;
    }

    final Duration length() {
        return length;
    }

    /** Returns a test of whether a lane has really lost the database. */
    abstract Predicate<Lane> begin(List<Lane> lanes);

    /** Strikes each lane's proxy. The blow returns how many connections it hit, and a lane needs at least one. */
    static Predicate<Lane> cutOff(List<Lane> lanes, ToIntFunction<FaultProxy> blow) {
        List<Lane> hit =
                lanes.stream().filter(lane -> blow.applyAsInt(lane.proxy()) > 0).toList();
        return hit::contains;
    }

    /** Returns the moment from which connections were accepted again, which no contender had a part in finding. */
    abstract Moment end(List<Lane> lanes, Director director);

    /** A {@link System#nanoTime}, and how many connections each lane had attempted by then. */
    record Moment(long nanos, List<Integer> attempts) {
        static Moment now(List<Lane> lanes) {
            return new Moment(
                    System.nanoTime(),
                    lanes.stream().map(Lane::connectionAttempts).toList());
        }
    }

    @Override
    public final Map<Contender, Impact> inflict(List<Lane> lanes, Director director) {
        director.enter("down");
        Moment down = Moment.now(lanes);
        Predicate<Lane> cutOff = begin(lanes);
        director.pause(length.minusNanos(System.nanoTime() - down.nanos()));
        // Only now, so that a reply from before the outage, counted late, cannot pass for a recovery.
        lanes.forEach(lane -> lane.tally().watchForSuccess());
        Moment up = end(lanes, director);
        director.struck(down.nanos(), up.nanos());
        director.enter("back");
        director.awaitEach(lane -> lane.tally().nextSuccess().isPresent());

        var impacts = new EnumMap<Contender, Impact>(Contender.class);
        for (int i = 0; i < lanes.size(); i++) {
            Lane lane = lanes.get(i);
            OptionalLong success = lane.tally().nextSuccess();
            var downtime = new Downtime(
                    Duration.ofNanos(up.nanos() - down.nanos()),
                    up.attempts().get(i) - down.attempts().get(i),
                    success.isPresent()
                            ? Optional.of(Duration.ofNanos(Math.max(0, success.getAsLong() - up.nanos())))
                            : Optional.empty());
            boolean fired = cutOff.test(lane);
            impacts.put(lane.contender(), new Impact(fired ? 1 : 0, fired, Optional.of(downtime)));
        }
        return impacts;
    }
}
