package dev.rideout.race;

import dev.rideout.spi.Bulkhead;
import dev.rideout.spi.Deadline;
import dev.rideout.testkit.clock.VirtualClock;
import java.time.Duration;
import org.jetbrains.lincheck.datastructures.Operation;

/** What threads can do to a bulkhead of one place, and what must hold once they are done. */
public final class BulkheadModel extends Model {
    private static final int MOST_WAITING = 2;
    private static final Duration PATIENCE = Duration.ofSeconds(1);

    private final VirtualClock clock = new VirtualClock();
    private final Bulkhead bulkhead = new Bulkhead("remote", 1, MOST_WAITING, clock);
    private final Callers<Bulkhead> callers = new Callers<>();

    @Operation
    public void ask() {
        step(() -> callers.add(bulkhead.admit(Deadline.at(clock, clock.nanoTime() + PATIENCE.toNanos()))));
    }

    @Operation
    public void leave() {
        step(() -> callers.claim().ifPresent(Bulkhead::leave));
    }

    @Operation
    public void withdraw() {
        step(callers::withdraw);
    }

    @Operation(nonParallelGroup = "clock")
    public void expire() {
        step(() -> clock.advance(PATIENCE));
    }

    @Override
    protected void checkPromises() {
        require(callers.holding() <= 1, "the limit holds");
        require(callers.holding() == 1 || callers.waiting() == 0, "nobody waits for a free place");
        require(callers.waiting() == bulkhead.waiting(), "the waiters are counted");
        require(callers.waiting() <= MOST_WAITING, "the line is bounded");

        while (callers.holding() > 0) {
            callers.claim().orElseThrow().leave();
        }
        require(callers.waiting() == 0, "every waiter is served");
        require(bulkhead.tryEnter() && !bulkhead.tryEnter(), "there is one place in the end");
    }
}
