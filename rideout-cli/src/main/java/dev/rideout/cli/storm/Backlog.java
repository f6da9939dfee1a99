package dev.rideout.cli.storm;

import java.util.ArrayDeque;
import java.util.Queue;

/**
 * One worker behind a FIFO queue, which serves a request whether or not its client still waits. The time of each answer
 * is worked out on arrival, so the capacity is exact however threads are scheduled. Times are nanoseconds into the run.
 */
final class Backlog {
    /** What becomes of a request. */
    sealed interface Fate {}

    record Served(long at) implements Fate {}

    /** This request was one too many, and all that were queued are lost with it. */
    record Crashed() implements Fate {}

    record Restarting() implements Fate {}

    private final Plan plan;
    private final Queue<Long> queue = new ArrayDeque<>();
    private long busyUntil;
    private long downUntil;
    private long taken;

    Backlog(Plan plan) {
        this.plan = plan;
    }

    Fate arrive(long now) {
        if (now < downUntil) {
            return new Restarting();
        }
        long begins = Math.max(now, busyUntil);
        double capacity = plan.capacity();
        if (plan.trouble() instanceof Plan.Stall stall) {
            if (begins >= stall.from() * Plan.SECOND) {
                begins = Math.max(begins, stall.until() * Plan.SECOND);
            }
        } else if (plan.trouble() instanceof Plan.Cold cold) {
            while (!queue.isEmpty() && queue.element() <= now) {
                queue.remove();
            }
            if (queue.size() >= cold.flood()) {
                queue.clear();
                taken = 0;
                busyUntil = 0;
                downUntil = now + cold.restartSeconds() * Plan.SECOND;
                return new Crashed();
            }
            double warmth = Math.min(1, (double) taken++ / cold.warmAfter());
            capacity = cold.firstCapacity() + warmth * (capacity - cold.firstCapacity());
        }
        busyUntil = begins + Math.round(Plan.SECOND / capacity);
        if (plan.trouble() instanceof Plan.Cold) {
            queue.add(busyUntil);
        }
        return new Served(busyUntil);
    }
}
